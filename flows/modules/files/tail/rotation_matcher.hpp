#pragma once

// TailFile follows files, not names. Each round, the files that have a tailed name or a rotated one are matched with
// the tracked files: first by inode, and then, for a copy, by what they hold. So a rename changes nothing, a file that
// was compressed, or copied and then truncated, goes on in its copy, and what is left over is new.

#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <sluice/flows/modules/files/directory_guard.hpp>
#include <sluice/flows/modules/files/recurring_problems.hpp>
#include <sluice/flows/modules/files/tail/rotated_archives.hpp>
#include <sluice/flows/modules/files/tail/tracked_file.hpp>

namespace sluice::files_module {

/// A file under a tailed name, or under a name that one of those is rotated to.
struct FoundFile {
  std::string path;
  std::string origin;
  FileStatus status;
  bool starts_at_end = false;  ///< if it is not tracked yet
  bool may_start = true;       ///< if not, it is read only as the copy of a tracked file

  bool is_live() const { return path == origin; }
};

/// One round of that matching. It keeps Step::state() in sync with the tracked files.
class RotationMatcher {
 public:
  RotationMatcher(std::list<TrackedFile>& tracked_files, RotatedArchives& archives, Step& step,
                  RecurringProblems& problems);

  struct Result {
    std::deque<TrackedFile*> present;
    std::vector<std::string> gaps;  ///< a message for each file that went with bytes unread
  };

  /// `candidates` has the rotated files first, oldest first. Tracked files on a share that is unmounted are left as
  /// they are.
  Result run(const std::vector<FoundFile>& candidates, const DirectoryGuard& guard) &&;

 private:
  /// Device numbers do not outlast a reboot, so the directory stands in for the device.
  using FileKey = std::pair<std::string, std::uint64_t>;

  template <class Action>
  void reporting_file_errors(const std::string& origin, Action action);
  std::shared_ptr<File> open(const std::string& path, std::uint64_t inode);

  void follow(TrackedFile& tracked);
  std::optional<FoundFile> search(const TrackedFile& tracked);
  void mark_lost(TrackedFile& tracked);
  void mark_present(TrackedFile& tracked, const FileStatus& status, bool is_live, std::shared_ptr<File> file);

  bool has_lost(const std::string& origin) const;
  void start_tracking(const FoundFile& candidate);
  void start_tracking_archive(const FoundFile& candidate, const std::shared_ptr<File>& file);
  bool copies_present_file(const FoundFile& candidate, const ReadPosition& end);
  TrackedFile& add(const FoundFile& candidate, const ReadPosition& start);
  void move_to(TrackedFile& tracked, const FoundFile& candidate, std::shared_ptr<File> file);

  void search_unlisted_copies(const TrackedFile& tracked, TimePoint since, const std::vector<FoundFile>& candidates);
  void report_gap(TrackedFile& tracked);

  std::list<TrackedFile>& tracked_files_;
  RotatedArchives& archives_;
  Step& step_;
  FileSystem& files_;
  RecurringProblems& problems_;
  std::map<FileKey, const FoundFile*> unmatched_;
  std::set<std::string> truncated_;
  std::set<std::string> undecided_;          ///< the origins that have a rotated file which cannot be read yet
  std::set<std::string> with_new_rotation_;  ///< the origins of which a rotated file has been begun in this round
  Result result_;
};

}  // namespace sluice::files_module
