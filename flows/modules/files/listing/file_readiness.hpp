#pragma once

// Keeps the file processors from taking a file that another program is still writing.

#include <chrono>
#include <map>
#include <string>

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::files_module {

/// Decides whether a file is complete: no process has it open for writing, or, where the kernel does not tell that, it
/// has not changed for the `Quiet Period`. It remembers a file for as long as each round of polling asks about it.
class FileReadiness {
 public:
  struct Verdict {
    enum class Kind {
      ready,
      being_written,
      abandoned,  ///< it is open for writing, and has not changed for a long time
      too_fresh,  ///< it may have a writer, and has not been seen to change
    };

    Kind kind = Kind::ready;
    bool writers_unseen = false;
    Duration wait{};  ///< where writers are unseen, until it is ready if it stays as it is
  };

  static PropertySpec property();

  explicit FileReadiness(Setup& setup);

  Verdict check(Step& step, const std::string& path, File& file, const FileStatus& status);

  /// For a file that was ready though its writers are unseen: the time of day until which it is not to be deleted, as a
  /// writer may only have paused.
  TimePoint keep_until(Step& step, const FileStatus& status) const;

  void begin_round();

  /// Why a file that is not ready was not taken.
  static std::string explain(const std::string& path, Verdict::Kind kind);

 private:
  struct Observation {
    FileStatus status;
    TimePoint since;
    bool has_changed = false;
  };

  Duration quiet_period_;
  bool has_logged_unseen_writers_ = false;
  std::map<std::string, Observation> last_round_;
  std::map<std::string, Observation> this_round_;
};

}  // namespace sluice::files_module
