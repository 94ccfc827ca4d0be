#pragma once

// The polling cycle that GetFile and ListFile share. One *round* lists the directory once, and then hands out the
// listed files over as many calls of poll() as that takes.

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/files/listing/file_claims.hpp>
#include <sluice/flows/modules/files/listing/file_readiness.hpp>

namespace sluice::files_module {

/// The files that one listing found, handed out oldest first as far as they are ready.
class ReadyFileQueue {
 public:
  ReadyFileQueue(Setup& setup, FileSelection selection)
      : selection_(std::move(selection)), guard_(selection_.directory), readiness_(setup) {}

  const FileSelection& selection() const { return selection_; }
  RecurringProblems& problems() { return problems_; }
  DirectoryGuard& guard() { return guard_; }

  /// Begins a round: settles the open claims and lists the directory.
  void refill(Step& step, FileClaims& claims);

  /// The same for a source that claims nothing. `narrow` removes the files that it does not want.
  void refill(Step& step, const std::function<void(std::deque<ListedFile>&)>& narrow);

  bool empty() const { return displaced_.empty() && listed_.empty(); }

  /// The next file that is ready, as a claim that is not yet stored. It has a hidden name only if it is hidden already.
  std::optional<FileClaim> next(Step& step);

  /// Call it once empty(). In a single pass, the first call offers the files that were too fresh one more time, and
  /// returns how long to wait for them. Otherwise it ends the round, and returns nothing.
  std::optional<Duration> end_round(Step& step);

  /// For a file that turned out not to be ready after all.
  void leave_for_later(Step& step, const ListedFile& file);

  /// Reports a file that was ready and still could not be taken, and leaves it alone for a while, since each attempt
  /// costs a commit. Throws Outage if no other file would fare better.
  void set_aside(Step& step, const ListedFile& file, const FileError& error);

 private:
  struct FailedFile {
    TimePoint until;
    std::string message;
  };

  void begin_round(Step& step);
  Listing list(Step& step);
  bool complete_if_ready(Step& step, FileClaim& claim);
  std::string report(Step& step, const ListedFile& file, const FileError& error);

  FileSelection selection_;
  DirectoryGuard guard_;
  RecurringProblems problems_;
  FileReadiness readiness_;
  std::vector<FileClaim> displaced_;
  std::deque<ListedFile> listed_;
  std::deque<ListedFile> fresh_;
  TimePoint fresh_until_;
  bool waited_ = false;
  std::map<std::string, FailedFile> set_aside_;
};

}  // namespace sluice::files_module
