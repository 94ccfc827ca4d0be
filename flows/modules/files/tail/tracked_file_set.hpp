#pragma once

// All the files that one TailFile follows. One *round* is one look at the directory, and the reading of what it found.

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/flows/modules/files/tail/rotation_matcher.hpp>

namespace sluice::files_module {

/// The tracked files of one TailFile, kept in sync with Step::state().
class TrackedFileSet {
 public:
  /// `settings` stands for the choice of files. Tracked files whose origin is no longer wanted are erased.
  void load(Step& step, std::string settings, const std::function<bool(const std::string&)>& is_wanted);

  /// Whether no round has been made with these settings.
  bool is_new() const { return is_new_; }

  /// The time of day of the first round with these settings. Nothing before that round, and nothing for state that is
  /// from version 0.3, which did not track compressed files.
  std::optional<TimePoint> watched_since() const { return watched_since_; }

  /// The tailed paths of all tracked files.
  std::set<std::string> origins() const;

  /// Returns the tracked files that have bytes to read: rotated files, oldest first, and then the live ones. They are
  /// valid until the next call.
  std::deque<TrackedFile*> update(Step& step, std::vector<FoundFile> candidates, const DirectoryGuard& guard,
                                  RecurringProblems& problems);

  /// The same for while the directory cannot be used: looks only at the files that are open. Nothing if none is.
  std::optional<std::deque<TrackedFile*>> update_open_files(Step& step);

  /// At the end of a round, names the recent gaps, and the last lines that have long lacked a line break.
  void report(Step& step, RecurringProblems& problems);

 private:
  std::string settings_;
  bool is_new_ = true;
  std::optional<TimePoint> watched_since_;
  std::list<TrackedFile> tracked_files_;
  RotatedArchives archives_;
  std::map<std::string, TimePoint> gaps_;  ///< messages, with the time at which each was new
};

}  // namespace sluice::files_module
