#pragma once

// Turns TailFile's properties into a list of files on the disk. rotation_matcher.hpp then works out which are new.

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/flows/modules/files/listing/file_listing.hpp>
#include <sluice/flows/modules/files/tail/tracked_file_set.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::files_module {

inline constexpr auto files_to_tail = "File(s) to Tail";
inline constexpr auto rolling_pattern = "Rolling Filename Pattern";
inline constexpr auto tail_base_directory = "Base directory";
inline constexpr auto tail_start_position = "Initial Start Position";

/// Finds the files that a TailFile's properties name, and their rotated ones.
class TailFileFinder {
 public:
  explicit TailFileFinder(Setup& setup);

  /// The directory that holds all the tailed files, with a closing slash.
  const std::string& directory() const { return directory_; }

  /// Bytes that stand for the choice of files.
  std::string settings() const;

  bool is_wanted(const std::string& path) const;

  /// For Processor::check().
  void check(Environment& environment) const;

  /// Searches the directory for new names, if it is time for that.
  void refresh_names(Step& step, const TrackedFileSet& tracked_files, DirectoryGuard& guard);

  std::vector<FoundFile> look(Step& step, const TrackedFileSet& tracked_files, RecurringProblems& problems);

 private:
  struct Scan {
    Step& step;
    const TrackedFileSet& tracked_files;
    RecurringProblems& problems;
    std::map<std::filesystem::path, std::set<std::string>> folders;
    std::vector<FoundFile> candidates;
  };

  bool may_read(Scan& look, const std::string& path, const FileStatus& status);
  void look_at(Scan& look, const std::string& path, const std::string& origin);
  void look_for_rotated(Scan& look, const std::filesystem::path& origin);

  std::string directory_;
  bool follows_links_;
  std::string target_;  ///< a path, or the pattern of `wanted_`
  std::optional<FileSelection> search_;
  std::optional<Regex> wanted_;
  std::string rolling_;
  bool skips_rotated_;
  bool skips_live_;
  Duration lookup_period_;
  Duration max_age_ = Duration::max();

  std::set<std::string> names_;
  TimePoint next_lookup_;
  std::map<std::string, FileStatus> inside_;  ///< files that are known to be inside `directory_`
  RecurringProblems lookup_problems_;
};

}  // namespace sluice::files_module
