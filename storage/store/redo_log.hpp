#pragma once

// Saves the syncs of content and provenance files in a stream of small commits, such as a listener makes.
//
// Syncing a file that has grown takes longer than a whole commit to the database. So such a commit copies the few
// kilobytes that were appended into a record of the database, and leaves the files unsynced. A later commit syncs those
// files and erases the records. After a crash, replay() writes the copies back. The copied bytes never change in their
// files, so it is safe to do that at any time, and any number of times.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/storage/store/data_directory.hpp>

namespace sluice::store {

/// A file with bytes that a commit must make durable.
struct UnsyncedFile {
  enum class Repository : std::uint8_t { content = 0, provenance = 1 };  ///< the numbers are stored

  Repository repository = Repository::content;
  std::string name;  ///< in one of the repository's directories
  std::function<void()> sync;

  /// Null unless the file's name is durable, and so are all its bytes but for this range, which will never change.
  std::shared_ptr<File> appended_to;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

/// The directory must outlive it. Failures throw Error, after which the store must be reopened. Not thread-safe.
class RedoLog {
 public:
  explicit RedoLog(const DataDirectory& directory) : directory_(directory) {}

  /// Call it first, before any content or provenance is read. For a reader it writes only what a power loss has taken,
  /// and only if it may.
  void replay(bool is_reader);

  /// Makes the files durable, or sees to it that the next write() does, and returns whether it has synced them.
  /// `is_awaited` says that someone waits for this commit.
  bool secure(const std::vector<UnsyncedFile>& files, bool is_awaited);

  /// Adds the log's changes to the commit. It may be repeated with another transaction, until committed() is called.
  void write(metadata::Database::WriteTransaction& writing) const;
  void committed();

 private:
  using FileName = std::pair<UnsyncedFile::Repository, std::string>;

  bool copy(const std::vector<UnsyncedFile>& files);
  void restore(const FileName& name, std::uint64_t offset, std::string_view bytes, bool is_reader) const;
  void with_file(const FileName& name, const std::function<void(const std::string& path)>& action) const;

  const DataDirectory& directory_;
  std::set<FileName> logged_files_;  ///< not synced since they were last copied
  std::uint64_t logged_bytes_ = 0;
  std::uint64_t awaited_in_a_row_ = 0;

  std::vector<std::string> keys_;  ///< of the stored records
  std::string new_record_;
  bool erases_records_ = false;
};

}  // namespace sluice::store
