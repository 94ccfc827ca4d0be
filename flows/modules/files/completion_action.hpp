#pragma once

// FetchFile's `Completion Strategy`: moving or deleting a file after its content has been committed, reliably through
// crashes.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include <sluice/flows/sdk/step.hpp>

namespace sluice::files_module {

/// How a file is to be moved or deleted once its content is committed.
struct CompletionAction {
  /// The numbers are stored.
  enum class Conflict : std::uint8_t { rename = 0, replace = 1, keep_existing = 2, fail = 3 };

  std::string path;
  FileStatus version;
  std::string directory;  ///< to move it to, with a closing slash; empty to delete it
  Conflict conflict = Conflict::rename;
  Uuid id;                  ///< for the names that it may need
  std::string mount_point;  ///< of `path`, if known

  /// Where writers cannot be seen: the time of day until which the file stays under a hidden name, in case it changes.
  TimePoint keep_until;

  std::string destination() const { return directory + path.substr(path.rfind('/') + 1); }
};

/// The directories that completion actions have changed. They are synced once for many files.
struct UnsyncedDirectories {
  std::set<std::string> destinations;  ///< synced first, so that a moved file has a name at every moment
  std::set<std::string> homes;
};

/// The completion actions that one FetchFile has yet to carry out. Not thread-safe. Each is stored with its flowfile's
/// commit and carried out after it, so one that a crash has cut off is still known. A file that has changed since it
/// was read is left alone.
class PendingCompletions {
 public:
  /// For Sink::tend(). Carries out those that an earlier start left open or that have failed, reports what goes
  /// wrong, and erases those that are done. Returns when to call it again.
  std::optional<TimePoint> tend(Step& step);

  /// Whether the file is as good as gone.
  static bool is_due(Step& step, const std::string& path, const FileStatus& version);

  void add(Step& step, const CompletionAction& action);

 private:
  /// What came of one attempt.
  struct Progress {
    bool is_done = true;
    std::string problem;
  };

  Progress attempt(Environment& environment, const std::string& key, const CompletionAction& action, bool may_be_done);
  void conclude_all(Step& step);
  void conclude(Step& step, const std::string& key, const Progress& progress);

  bool has_recovered_ = false;
  UnsyncedDirectories unsynced_;
  std::map<std::string, Progress> unconcluded_;    ///< by key
  std::multimap<TimePoint, std::string> retries_;  ///< keys
};

}  // namespace sluice::files_module
