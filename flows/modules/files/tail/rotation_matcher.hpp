#pragma once

// TailFile follows files, not names. Each round, the files that have a tailed name or a rotated one are matched with
// the trails: first by inode, and then, for a copy, by what they hold. So a rename changes nothing, a file that was
// compressed, or copied and then truncated, goes on in its copy, and what is left over is new.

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
  bool starts_at_end = false;  ///< if it has no trail yet
  bool may_start = true;       ///< if not, it is read only as the copy of a file that has a trail

  bool is_live() const { return path == origin; }
};

/// One round of that matching. It keeps Step::state() in step with the trails.
class RotationMatcher {
 public:
  RotationMatcher(std::list<TrackedFile>& trails, RotatedArchives& archives, Step& step, RecurringProblems& problems);

  struct Result {
    std::deque<TrackedFile*> present;
    std::vector<std::string> gaps;  ///< a message for each file that went with bytes unread
  };

  /// `sightings` has the rotated files first, oldest first. Trails on a share that is unmounted are left as they are.
  Result run(const std::vector<FoundFile>& sightings, const DirectoryGuard& guard) &&;

 private:
  /// Device numbers do not outlast a reboot, so the directory stands in for the device.
  using Place = std::pair<std::string, std::uint64_t>;

  template <class Action>
  void tolerate(const std::string& origin, Action action);
  std::shared_ptr<File> open(const std::string& path, std::uint64_t inode);

  void follow(TrackedFile& trail);
  std::optional<FoundFile> search(const TrackedFile& trail);
  void lose(TrackedFile& trail);
  void settle(TrackedFile& trail, const FileStatus& status, bool is_live, std::shared_ptr<File> file);

  bool has_lost(const std::string& origin) const;
  void take_up(const FoundFile& sighting);
  void take_up_archive(const FoundFile& sighting, const std::shared_ptr<File>& file);
  bool copies_present_file(const FoundFile& sighting, const ReadPosition& end);
  TrackedFile& add(const FoundFile& sighting, const ReadPosition& start);
  void move_to(TrackedFile& trail, const FoundFile& sighting, std::shared_ptr<File> file);

  void look_beside(const TrackedFile& trail, TimePoint since, const std::vector<FoundFile>& sightings);
  void report_gap(TrackedFile& trail);

  std::list<TrackedFile>& trails_;
  RotatedArchives& archives_;
  Step& step_;
  FileSystem& files_;
  RecurringProblems& problems_;
  std::map<Place, const FoundFile*> unclaimed_;
  std::set<std::string> truncated_;
  std::set<std::string> undecided_;          ///< the origins that have a rotated file which cannot be read yet
  std::set<std::string> with_new_rotation_;  ///< the origins of which a rotated file has been begun in this round
  Result result_;
};

}  // namespace sluice::files_module
