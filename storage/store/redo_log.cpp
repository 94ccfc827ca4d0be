#include <algorithm>
#include <cerrno>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/storage/metadata/content_references.hpp>
#include <sluice/storage/store/redo_log.hpp>

namespace sluice::store {
namespace {

using Repository = UnsyncedFile::Repository;

/// Copied bytes are written twice, and the files must be synced in the end. That pays only in a stream of small
/// commits.
constexpr std::uint64_t least_awaited_in_a_row = 8;
constexpr std::uint64_t max_bytes_per_commit = kibibytes(256).bytes;

constexpr std::uint64_t max_logged_bytes = mebibytes(4).bytes;
constexpr std::size_t max_logged_files = 32;
constexpr std::size_t max_records = 1024;

std::string key_of(std::uint64_t number) { return Encoder(metadata::redo_prefix).ordered(number).take(); }

}  // namespace

/// A file that is gone was deleted or trimmed, and needs nothing. Provenance must not stop a flow: its blocks have
/// checksums, and the event log reports a disk that fails.
void RedoLog::with_file(const FileName& name, const std::function<void(const std::string&)>& action) const {
  std::vector<std::string> directories;
  if (name.first == Repository::provenance) {
    directories = directory_.provenance_paths();
  } else {
    for (const content::ContentDirectory& directory : directory_.content_directories())
      directories.insert(directories.end(), {directory.path, directory.retained().path});
  }
  for (const std::string& directory : directories) {
    try {
      return action(directory + '/' + name.second);
    } catch (const FileError& error) {
      if (error.code() != ENOENT && name.first == Repository::content) throw;
    }
  }
}

void RedoLog::restore(const FileName& name, std::uint64_t offset, std::string_view bytes, bool is_reader) const {
  FileSystem& files = *directory_.files();
  with_file(name, [&](const std::string& path) {
    std::string found(bytes.size(), '\0');
    found.resize(files.open(path, OpenMode::read)->read(offset, found));
    // After a failed sync, the kernel shows bytes that it will never write unless they are written again.
    if (found != bytes || !is_reader) files.open(path, OpenMode::update)->write(offset, bytes);
  });
}

void RedoLog::replay(bool is_reader) {
  const auto take = [&](std::string_view key, std::string_view record) {
    if (!key.starts_with(metadata::redo_prefix)) return true;
    keys_.emplace_back(key);
    for (Decoder in(record); !in.at_end();) {
      const FileName name{in.number() == 0 ? Repository::content : Repository::provenance, in.text()};
      const std::uint64_t offset = in.number();
      const std::string_view bytes = in.text();
      if (name.second.find('/') != std::string::npos)
        throw Error("{} has a damaged record", directory_.database().path());
      logged_files_.insert(name);
      try {
        restore(name, offset, bytes, is_reader);
      } catch (const FileError&) {
        if (!is_reader) throw;
      }
    }
    return true;
  };
  const metadata::Database& database = directory_.database();
  if (database.damage().any()) {
    database.scan_intact(take);
  } else {
    metadata::Database::ReadTransaction(database).scan(metadata::redo_prefix, {}, take);
  }
}

/// Returns false if the files had better be synced.
bool RedoLog::copy(const std::vector<UnsyncedFile>& files) {
  std::uint64_t total = 0;
  for (const UnsyncedFile& file : files) {
    if (!file.appended_to) return false;
    total += file.length;
  }
  if (total > max_bytes_per_commit || logged_bytes_ + total > max_logged_bytes || keys_.size() >= max_records ||
      logged_files_.size() + files.size() > max_logged_files) {
    return false;
  }

  Encoder record;
  std::string bytes;
  for (const UnsyncedFile& file : files) {
    bytes.resize(file.length);
    try {
      if (file.appended_to->read(file.offset, bytes) != bytes.size()) return false;
    } catch (const FileError&) {
      return false;
    }
    record.number(static_cast<std::uint64_t>(file.repository)).text(file.name).number(file.offset).text(bytes);
  }
  new_record_ = record.take();
  logged_bytes_ += total;
  for (const UnsyncedFile& file : files) logged_files_.emplace(file.repository, file.name);
  return true;
}

bool RedoLog::secure(const std::vector<UnsyncedFile>& files, bool is_awaited) {
  // The first commit after a start is never in a row, and so empties the log. That is why its keys can count from zero.
  // A single commit that no one waits for does not end a long row.
  awaited_in_a_row_ = is_awaited ? std::min(awaited_in_a_row_ + 1, 4 * least_awaited_in_a_row) : awaited_in_a_row_ / 2;
  if (is_awaited && awaited_in_a_row_ >= least_awaited_in_a_row && copy(files)) return false;

  std::vector<std::function<void()>> syncs;
  for (const UnsyncedFile& file : files) {
    syncs.push_back(file.sync);
    logged_files_.erase({file.repository, file.name});
  }
  FileSystem& file_system = *directory_.files();
  for (const FileName& name : logged_files_) {
    syncs.emplace_back(
        [&] { with_file(name, [&](const std::string& path) { file_system.open(path, OpenMode::read)->sync(); }); });
  }
  file_system.concurrently(syncs.size(), [&](std::size_t index) { syncs[index](); });
  logged_files_.clear();
  logged_bytes_ = 0;
  erases_records_ = true;
  return true;
}

void RedoLog::write(metadata::Database::WriteTransaction& writing) const {
  if (erases_records_) {
    for (const std::string& key : keys_) writing.erase(key);
  } else if (!new_record_.empty()) {
    writing.put(key_of(keys_.size()), new_record_);
  }
}

void RedoLog::committed() {
  if (std::exchange(erases_records_, false)) {
    keys_.clear();
  } else if (!new_record_.empty()) {
    keys_.push_back(key_of(keys_.size()));
  }
  new_record_.clear();
}

}  // namespace sluice::store
