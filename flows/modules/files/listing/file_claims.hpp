#pragma once

// How GetFile removes a file exactly when its flowfile is committed. Each line is durable before the next begins:
//
//   1. a claim is stored, naming the file and a hidden name that no one else will use
//   2. the file is renamed to the hidden name
//   3. its flowfile is committed, and with it the claim is marked as taken
//   4. the hidden name is removed
//   5. the claim is erased
//
// So after a crash, a file under a claim's hidden name is removed if the claim is taken, and else gets its name back.
// Where writers cannot be seen, step 4 waits a while, and a file that changes meanwhile gets its name back.
// The rename also decides between two takers of one file, and keeps a new file of the old name out of harm's way.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/flows/modules/files/directory_guard.hpp>
#include <sluice/flows/modules/files/listing/file_listing.hpp>

namespace sluice::files_module {

struct FileClaim {
  ListedFile file;
  std::string hidden_name;
  FileStatus version;  ///< of which only size and modification time are stored
  bool taken = false;
  bool may_be_cut = false;      ///< its removal, which shortens a large file in steps, may have begun
  bool writers_unseen = false;  ///< not stored
  TimePoint keep_until;         ///< the time of day before which the file is not removed

  std::string hidden_path() const { return file.folder->path + hidden_name; }
};

/// The open claims of one GetFile, kept in sync with Step::state().
class FileClaims {
 public:
  /// Reads those that an earlier run left open.
  void load(Step& step);

  /// Stores a new claim, or a change to one.
  void store(Step& step, const FileClaim& claim);

  /// For a claim whose file was never renamed.
  void erase(Step& step, const FileClaim& claim);

  /// Renames the file. Returns false if it has gone or changed since it was claimed.
  bool hide(Step& step, const FileClaim& claim);

  /// Gives the file its name back, if it is hidden and the name is free, and leaves the claim for settle().
  /// Never throws, as it serves while an error is under way.
  void restore_name(Step& step, const FileClaim& claim);

  /// Makes the renames and removals so far durable. Throws Outage.
  void sync(Step& step);

  /// Ends each claim that can be ended, by steps 4 and 5 or by giving its file back. All that was stored must have been
  /// committed. Returns the claims whose files have to be taken from under the hidden name, as their own is in use.
  std::vector<FileClaim> settle(Step& step, DirectoryGuard& guard, RecurringProblems& problems);

  /// The same for only those that were stored since the last call of either.
  void settle_recent(Step& step, DirectoryGuard& guard, RecurringProblems& problems);

  DirectoryGuard::StateAtRisk state_at_risk() const;

  /// Learns where a listing saw hidden files, since their directory may have been moved. Reports those that no claim
  /// of ours covers and that have been there too long to be another's work in progress.
  /// Returns whether any of ours has moved.
  bool locate(Step& step, const std::vector<ListedFile>& hidden, RecurringProblems& problems);

 private:
  enum class Resolution { ended, pending, displaced };

  /// What came of looking at one claim.
  struct Finding {
    Resolution resolution = Resolution::pending;
    bool was_taken_too_soon = false;
    bool has_writer = false;
    std::optional<FileError> error;
  };

  std::vector<FileClaim> settle(Step& step, const std::vector<FileClaim*>& claims, DirectoryGuard& guard,
                                RecurringProblems& problems);
  static Resolution resolve(FileSystem& files, TimePoint time_of_day, const std::stop_token& stop, FileClaim& claim,
                            Finding& finding);

  std::map<std::string, FileClaim> open_;  ///< by hidden name
  std::set<std::string> recent_;
  std::set<std::string> unsynced_;
  std::set<std::string>
      taken_too_soon_;  ///< the paths of files that changed after they were taken, until they are taken again
  TimePoint next_look_at_kept_;
};

}  // namespace sluice::files_module
