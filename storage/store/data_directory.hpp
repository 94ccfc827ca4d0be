#pragma once

// Opening a data directory: its format marker, its lock, and the repositories that belong to it.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/session/flow.hpp>
#include <sluice/storage/content/content_directory.hpp>
#include <sluice/storage/metadata/database.hpp>
#include <sluice/storage/store/directory_lock.hpp>
#include <sluice/storage/store/format_marker.hpp>
#include <sluice/storage/store/repositories.hpp>

namespace sluice::store {

/// A data directory and its repositories, locked against every other writer while the object lives.
///
/// Opening throws Error, and loses nothing, if the directory is in use, truncated, from a newer version or not a data
/// directory at all, or if a repository is missing or belongs to another. Opening for writing salvages a damaged
/// database, and migrates a directory of an older format.
class DataDirectory {
 public:
  /// Creates it if it is missing or empty, and records where the settings put the repositories. Refuses settings that
  /// would leave the metadata or live content behind.
  DataDirectory(const std::string& path, FileSystem& files, const Settings& settings);

  enum class Access {
    read_only,  ///< takes no lock and changes no record, so it works while an engine in another process runs
    repair,     ///< locked, as for running a flow
    prune,      ///< locked, but it keeps its format, so records may only be erased
  };

  /// Opens one that exists, and finds the repositories where it has recorded them.
  DataDirectory(const std::string& path, FileSystem& files, Access access);

  /// Use this for every write in the directory: see files_for_owner_of().
  const std::shared_ptr<FileSystem>& files() const { return owners_files_; }

  const metadata::Database& database() const { return *database_; }
  std::string metadata_path() const { return full(repositories_.metadata); }
  std::vector<content::ContentDirectory> content_directories() const;
  std::vector<std::string> provenance_paths() const;

 private:
  std::string full(const std::string& repository) const;
  bool has_marker(const std::string& directory) const;

  void check_empty() const;
  void create();
  void open_database(metadata::Database::Mode mode);
  void adopt_settings(const Repositories& recorded);
  void check_not_a_copy(const Repositories& recorded) const;
  void check_present(const std::string& repository) const;
  void check_usable(const std::string& repository) const;
  void check_nothing_left_behind(const Repositories& recorded) const;
  void prepare(const std::string& repository) const;

  std::string path_;
  std::shared_ptr<FileSystem> owners_files_;
  FileSystem& files_ = *owners_files_;
  std::optional<DirectoryLock> lock_;
  std::string marker_;  ///< the text of `sluice.format`, for new repositories
  Repositories repositories_;
  std::unique_ptr<metadata::Database> database_;
};

}  // namespace sluice::store
