#pragma once

// Walks a directory tree and lists the files that match the filters of GetFile, ListFile or TailFile.

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/files/recurring_problems.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/regex.hpp>

namespace sluice::files_module {

/// A directory at or below the one that is listed.
struct Folder {
  std::string path;      ///< absolute, and ends with a slash
  std::string relative;  ///< to the listed directory, with no slash at its end; empty for that directory itself
};

struct ListedFile {
  std::shared_ptr<const Folder> folder;
  std::string name;
  TimePoint modified;
  bool is_link = false;
  std::uint64_t size = 0;
  std::uint64_t inode = 0;
  TimePoint created;

  std::string path() const { return folder->path + name; }
};

/// Which files are wanted.
struct FileSelection {
  std::string directory;  ///< absolute, and ends with a slash
  Regex names;
  std::optional<Regex> folders;  ///< for Folder::relative
  bool recurse = true;
  bool ignore_hidden = true;
  bool follows_links = false;  ///< out of the directory
  bool to_remove = true;       ///< files are then wanted only where they can be removed
  bool wants_all_folders =
      true;  ///< false if the caller picks a few of the files, so that a closed folder is no trouble
  Duration min_age{};
  Duration max_age = Duration::max();
  std::uint64_t min_bytes = 0;
  std::uint64_t max_bytes = UINT64_MAX;
  Duration slow_operation = Duration::max();  ///< a file that takes longer to look at draws a warning

  /// Whether it is a regular file of the right size and age.
  bool admits(const FileStatus& status, TimePoint time_of_day) const;
};

struct Listing {
  std::deque<ListedFile> files;            ///< oldest first
  std::vector<ListedFile> claimed;         ///< those that some GetFile has hidden, whatever the selection; with no time
  std::vector<std::string> other_devices;  ///< the subdirectories at which another device begins
};

/// Enters no directory twice, none above the listed one, and no data directory of an engine. Reports what it cannot
/// read below the directory. Throws Outage if it cannot read the directory itself, or has run out of descriptors.
Listing list_files(const FileSelection& selection, Step& step, RecurringProblems& problems);

}  // namespace sluice::files_module
