#include <algorithm>
#include <filesystem>
#include <set>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/storage/metadata/content_references.hpp>
#include <sluice/storage/metadata/small_files.hpp>
#include <sluice/storage/recovery/salvage.hpp>
#include <sluice/storage/store/data_directory.hpp>
#include <sluice/storage/store/owned_files.hpp>

namespace sluice::store {
namespace {

namespace fs = std::filesystem;

/// Written first and renamed to the marker last. If it exists, everything beside it was left by an unfinished first
/// start.
constexpr std::string_view unfinished_name = "sluice.format.new";

std::string named(const std::string& path) {
  if (path.empty()) throw Error("the data directory needs a name");
  return full_path(path);
}

bool contains(const std::vector<std::string>& paths, const std::string& path) {
  return std::ranges::find(paths, path) != paths.end();
}

/// Something in the directory that is not ours to overwrite.
std::optional<std::string> foreign_file_in(FileSystem& files, const std::string& directory) {
  for (std::string& name : files.list(directory)) {
    const bool is_ours = name == unfinished_name || name == DirectoryLock::file_name;
    if (!is_ours && name != "lost+found" && !name.starts_with('.')) return printable(name);
  }
  return std::nullopt;
}

}  // namespace

DataDirectory::DataDirectory(const std::string& path, FileSystem& files, const Settings& settings)
    : path_(named(path)),
      owners_files_(files_for_owner_of(path_, files)),
      repositories_(Repositories::wanted_by(settings, path_)) {
  if (!files.status(path_)) files.make_directories(path_);
  lock_.emplace(path_);
  if (!files.status(marker_in(path_))) check_empty();
  lock_->lock_file(files_);
  if (!files.status(marker_in(path_))) {
    create();
  } else {
    marker_ = read_marker(files_, path_);
    adopt_settings(Repositories::recorded_in(path_, files));
  }
  // Also after create(), which may have finished the first start of an older version.
  mark_as_current_format(files_, path_);
}

DataDirectory::DataDirectory(const std::string& path, FileSystem& files, Access access)
    : path_(named(path)), owners_files_(files_for_owner_of(path_, files)) {
  if (!files.status(marker_in(path_))) throw Error("{} is not a data directory: it has no {}", path_, marker_name);
  if (access != Access::read_only) lock_.emplace(path_).lock_file(files_);
  marker_ = read_marker(files_, path_);
  repositories_ = Repositories::recorded_in(path_, files);
  check_not_a_copy(repositories_);
  for (const std::string& repository : repositories_.all()) check_present(repository);
  open_database(lock_ ? metadata::Database::Mode::write : metadata::Database::Mode::read_only);
  if (access == Access::repair) mark_as_current_format(files_, path_);
}

std::string DataDirectory::full(const std::string& repository) const { return fs::path(path_) / repository; }

std::vector<content::ContentDirectory> DataDirectory::content_directories() const {
  std::vector<content::ContentDirectory> directories;
  for (const std::string& repository : repositories_.content) {
    const std::string path = full(repository);
    const auto marker = files_.status(marker_in(Repositories::is_default(repository) ? path_ : path));
    directories.push_back(
        {path, files_.status(path).value_or(FileStatus{}).device, marker.value_or(FileStatus{}).modified});
  }
  return directories;
}

std::vector<std::string> DataDirectory::provenance_paths() const {
  std::vector<std::string> paths;
  paths.reserve(repositories_.provenance.size());
  for (const std::string& repository : repositories_.provenance) paths.push_back(full(repository));
  return paths;
}

bool DataDirectory::has_marker(const std::string& directory) const {
  return data_directory_identity(files_, directory) == identity_in(marker_);
}

void DataDirectory::check_empty() const {
  if (files_.status(full(std::string(unfinished_name)))) return;
  if (const auto name = foreign_file_in(files_, path_)) {
    throw Error("{} holds '{}' but no {}, so it is not a data directory, or a damaged one: choose an empty directory",
                path_, *name, marker_name);
  }
}

void DataDirectory::create() {
  const std::string unfinished = full(std::string(unfinished_name));
  marker_ = new_marker();
  if (files_.status(unfinished)) {
    // Repositories may carry it already.
    if (std::string earlier = metadata::read_small_file(files_, unfinished); earlier.size() == marker_.size()) {
      if (earlier.ends_with('\n')) marker_ = std::move(earlier);
    }
  }
  for (const std::string& repository : repositories_.all()) check_usable(repository);

  const std::unique_ptr<File> marker = files_.open(unfinished, OpenMode::update);
  marker->write(0, marker_);
  marker->sync();
  files_.sync_directory(path_);

  for (const std::string& repository : repositories_.all()) prepare(repository);
  if (repositories_ != Repositories::recorded_in(path_, files_)) repositories_.record_in(path_, files_);
  files_.remove(metadata_path() + "/data.mdb");
  database_ = std::make_unique<metadata::Database>(metadata_path(), files_, metadata::Database::Mode::create);
  metadata::Database::WriteTransaction writing(*database_);
  writing.put(metadata::next_id_key, Encoder().number(1).take());
  writing.put(metadata::format_key, Encoder().number(current_format).take());
  writing.commit();
  files_.sync_directory(metadata_path());

  files_.rename(unfinished, marker_in(path_));
  files_.sync_directory(path_);
}

void DataDirectory::open_database(metadata::Database::Mode mode) {
  database_ = std::make_unique<metadata::Database>(metadata_path(), files_, mode);
  if (mode == metadata::Database::Mode::read_only || !database_->damage().any()) return;
  recovery::salvage(std::move(database_), metadata_path(), content_directories(), files_);
  database_ = std::make_unique<metadata::Database>(metadata_path(), files_, mode);
}

void DataDirectory::adopt_settings(const Repositories& recorded) {
  check_not_a_copy(recorded);
  if (repositories_.metadata != recorded.metadata) {
    const std::optional<FileStatus> before = files_.status(full(recorded.metadata) + "/data.mdb");
    const std::optional<FileStatus> now = files_.status(metadata_path() + "/data.mdb");
    if (!now || (before && !before->is_same_file(*now))) {
      throw Error(
          "the settings put the metadata in {}, but it is in {}. Put metadata_directory back, or move all the files "
          "there and copy {} in beside them",
          metadata_path(), full(recorded.metadata), marker_in(path_));
    }
  }
  for (const std::string& repository : repositories_.all()) {
    const bool is_new = !contains(recorded.all(), repository) && repository != repositories_.metadata;
    is_new ? check_usable(repository) : check_present(repository);
  }
  // Salvage must see all content, so a damaged database fails this check until the old settings have repaired it.
  if (!std::ranges::all_of(recorded.content, [&](const auto& path) { return contains(repositories_.content, path); })) {
    check_nothing_left_behind(recorded);
  }
  for (const std::string& repository : repositories_.all()) prepare(repository);
  open_database(metadata::Database::Mode::write);
  if (repositories_ != recorded) repositories_.record_in(path_, files_);
}

void DataDirectory::check_not_a_copy(const Repositories& recorded) const {
  if (recorded.home.empty() || !has_marker(recorded.home)) return;
  if (files_.status(recorded.home).value_or(FileStatus{}).is_same_file(*files_.status(path_))) return;
  throw Error("{} is a copy of {}, and both would use the same repositories: use the original, or move it away", path_,
              recorded.home);
}

void DataDirectory::check_present(const std::string& repository) const {
  const std::string path = full(repository);
  if (repository == "provenance") return;
  if (Repositories::is_default(repository) ? files_.status(path).has_value() : has_marker(path)) return;
  if (files_.status(marker_in(path))) {
    throw Error("the repository {} belongs to another data directory than {}: is the right disk mounted?", path, path_);
  }
  throw Error("the repository {} {}: mount its disk, or restore it from a backup", path,
              files_.status(path) ? "has no sluice.format" : "is missing");
}

void DataDirectory::check_usable(const std::string& repository) const {
  const std::string path = full(repository);
  if (Repositories::is_default(repository) || !files_.status(path) || has_marker(path)) return;
  if (files_.status(marker_in(path))) {
    throw Error("{} belongs to another data directory than {}: choose an empty directory", path, path_);
  }
  if (const auto name = foreign_file_in(files_, path)) {
    throw Error("{} holds '{}' but no {}, so it is not a repository of {}: choose an empty directory", path, *name,
                marker_name, path_);
  }
}

void DataDirectory::check_nothing_left_behind(const Repositories& recorded) const {
  std::set<std::uint64_t> present;
  for (const content::ContentDirectory& directory : content_directories()) {
    for (const content::ContentLocation& location : content::list_content(files_, directory))
      present.insert(location.name.id);
  }
  std::size_t left_behind = 0;
  const metadata::Database database(metadata_path(), files_, metadata::Database::Mode::read_only);
  if (database.damage().any()) throw Error("{} is damaged: run once with the old settings first", database.path());
  metadata::Database::ReadTransaction(database).scan(
      content::ContentFileRecord::prefix, {}, [&](std::string_view key, std::string_view) {
        left_behind += present.contains(content::ContentFileRecord::id_in(key)) ? 0 : 1;
        return true;
      });
  if (left_behind == 0) return;
  const auto dropped =
      std::ranges::find_if(recorded.content, [&](const auto& path) { return !contains(repositories_.content, path); });
  throw Error(
      "the settings leave out the content directory {}, but flowfiles need {} files that are in none of the others. "
      "List it in content_directories until they are done with, or move its files",
      full(*dropped), left_behind);
}

void DataDirectory::prepare(const std::string& repository) const {
  const std::string path = full(repository);
  const bool needs_marker = !Repositories::is_default(repository) && !has_marker(path);
  if (!needs_marker && files_.status(path)) return;
  files_.make_directories(path);
  // Adopted files keep their own permissions, so it is the directory that keeps others out. One that another user
  // owns is left as that user made it.
  std::error_code not_ours;
  fs::permissions(path, fs::perms::owner_all, not_ours);
  if (needs_marker) metadata::write_small_file(files_, path, marker_name, marker_);
}

}  // namespace sluice::store
