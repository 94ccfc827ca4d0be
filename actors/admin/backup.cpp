#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <sluice/actors/admin/backup.hpp>
#include <sluice/flows/os/path_lock.hpp>
#include <sluice/storage/metadata/content_references.hpp>
#include <sluice/storage/metadata/small_files.hpp>
#include <sluice/storage/provenance/segments.hpp>
#include <sluice/storage/store/owned_files.hpp>

namespace sluice::admin {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t bytes_per_commit = mebibytes(16).bytes;

/// Returns the ids of the content files that the records need.
std::set<std::uint64_t> copy_records(const metadata::Database& from, const std::string& directory, FileSystem& files,
                                     BackupResult& done) {
  std::set<std::uint64_t> needed;
  const metadata::Database to(directory, files, metadata::Database::Mode::create, from.size().used);
  std::optional<metadata::Database::WriteTransaction> writing(std::in_place, to);
  std::size_t bytes = 0;
  metadata::Database::ReadTransaction(from).scan({}, {}, [&](std::string_view key, std::string_view value) {
    if (key.starts_with(content::ContentFileRecord::prefix)) needed.insert(content::ContentFileRecord::id_in(key));
    writing->put(key, value);
    ++done.records;
    bytes += key.size() + value.size();
    if (bytes < bytes_per_commit) return true;
    writing->commit();
    writing.emplace(to);
    bytes = 0;
    return true;
  });
  writing->commit();
  return needed;
}

/// The engine may drop the oldest events meanwhile, and the copy then goes without them too.
void copy_provenance(const store::DataDirectory& from, const std::string& directory, FileSystem& files,
                     BackupResult& done) {
  store::Store copy(directory, files, store::Store::Access::prune);
  store::Changes dropped;
  for (const provenance::Segment& segment : provenance::read_segments(copy)) {
    bool is_copied = false;
    for (const std::string& repository : from.provenance_paths()) {
      try {
        done.bytes += copy_file(files, fs::path(repository) / segment.file_name(),
                                fs::path(directory) / "provenance" / segment.file_name(), segment.size);
        is_copied = true;
        break;
      } catch (const FileError& error) {
        if (error.code() != ENOENT) throw;
      }
    }
    if (!is_copied) segment.erase(dropped);
  }
  if (!dropped.empty()) copy.commit(dropped);
}

void copy_content(const store::DataDirectory& from, const std::set<std::uint64_t>& needed, const std::string& directory,
                  FileSystem& files, BackupResult& done) {
  std::set<std::uint64_t> missing = needed;
  for (const content::ContentDirectory& repository : from.content_directories()) {
    for (const content::ContentLocation& location : content::list_content(files, repository)) {
      if (!needed.contains(location.name.id) || location.name.form == content::ContentName::Form::trimming) continue;
      done.bytes += copy_file(files, location.path(), fs::path(directory) / "content" / location.name.text());
      done.content_files += missing.erase(location.name.id);
    }
  }
  if (!missing.empty())
    throw Error("flowfiles need {} content files that are missing: see `sluice check`", missing.size());
}

}  // namespace

std::uint64_t copy_file(FileSystem& files, const std::string& from, const std::string& to, std::uint64_t most) {
  const std::unique_ptr<File> source = files.open(from, OpenMode::read);
  const std::unique_ptr<File> target = files.open(to, OpenMode::create_private);
  const std::uint64_t size = std::min(most, source->status().size);
  std::string buffer;
  for (std::uint64_t offset = 0; offset < size; offset += buffer.size()) {
    buffer.resize(std::min(size - offset, mebibytes(1).bytes));
    if (source->read(offset, buffer) < buffer.size()) throw Error("{} shrank while it was copied", from);
    target->write(offset, buffer);
    target->write_behind(offset, buffer.size());
  }
  target->sync();
  return size;
}

BackupResult back_up(const std::string& data_directory, const std::string& target, FileSystem& callers_files,
                     const std::function<void(const std::string&)>& add) {
  const store::DataDirectory from(data_directory, callers_files, store::DataDirectory::Access::read_only);
  FileSystem& files = *from.files();
  if (files.status(target) && std::ranges::any_of(files.list(target), [](auto& it) { return it != "lost+found"; })) {
    throw Error("{} is not empty: name a new directory for the backup", target);
  }
  const os::PathLock keeps_content(from.content_directories().front().path);
  keeps_content.wait_for(os::PathLock::Kind::shared);
  store::RedoLog(from).replay(true);

  callers_files.make_directories(target);
  store::give_to_owner_of(data_directory, fs::canonical(target), files);
  const std::string draft = fs::path(target) / "unfinished";
  const store::Repositories repositories;
  for (const std::string& repository : repositories.all()) {
    files.make_directories(fs::path(draft) / repository);
    fs::permissions(fs::path(draft) / repository, fs::perms::owner_all);
  }
  BackupResult done;
  const std::set<std::uint64_t> needed =
      copy_records(from.database(), fs::path(draft) / repositories.metadata, files, done);
  // The marker is read after the records, so its format is never older than theirs.
  metadata::write_small_file(files, draft, store::marker_name, store::read_marker(files, data_directory));
  // Content comes first, since opening the copy for provenance writes its redo log into the files that are there.
  copy_content(from, needed, draft, files, done);
  copy_provenance(from, draft, files, done);
  if (add) add(draft);

  files.remove(fs::path(draft) / store::DirectoryLock::file_name);
  for (const std::string& name : files.list(draft)) {
    if (name == store::marker_name) continue;
    files.sync_directory(fs::path(draft) / name);
    files.rename(fs::path(draft) / name, fs::path(target) / name);
  }
  files.sync_directory(target);
  files.rename(fs::path(draft) / store::marker_name, fs::path(target) / store::marker_name);
  fs::remove(draft);
  files.sync_directory(target);
  return done;
}

}  // namespace sluice::admin
