#pragma once

// Which worker runs a piece of users' code, and how the engine learns that the worker has ended.

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/worker_settings.hpp>

namespace sluice::script_module {

class SharedJvm;
class WorkerProcess;

enum class WorkerKind { jvm, python };

/// Whether a channel may share its JVM with others. A Python worker never has more than one channel.
enum class Sharing { shared, alone };

/// A worker has ended, or has been killed because it was silent. Its channels are of no further use. It is an outage
/// unless the caller finds a flowfile to blame.
class WorkerEnded : public Outage {
 public:
  enum class Cause {
    /// It exited or crashed, or something other than the engine killed it.
    ended,
    /// It sent nothing on this channel for too long.
    silent,
    /// The engine killed it on account of another channel, so this one's flowfiles are not at fault.
    other_channel,
  };

  /// The message says how it ended, and where the code was if that is known, as in `the Python worker was ended by
  /// signal 11 (Segmentation fault), at line 4 of script.py`.
  WorkerEnded(Cause cause, const std::string& message, bool was_killed = false)
      : Outage(message), cause_(cause), was_killed_(was_killed) {}

  Cause cause() const { return cause_; }

  /// Whether SIGKILL or SIGTERM came from outside the engine. That says little about the flowfile at hand.
  bool was_killed() const { return was_killed_; }

 private:
  Cause cause_;
  bool was_killed_;
};

/// A kind of worker with its settings. Making one starts nothing. All JVM Workers with equal settings share a process,
/// which ends some seconds after the last of them and of their channels has gone. A value, and thread-safe.
class Worker {
 public:
  Worker(WorkerKind kind, std::shared_ptr<const WorkerSettings> settings);

  WorkerKind kind() const { return kind_; }
  const WorkerSettings& settings() const { return *settings_; }

  /// How long it may be silent: a little more than WorkerSettings::timeout, so that it can report the timeout itself.
  Duration patience() const { return settings_->timeout + std::chrono::seconds(5); }

  /// Why it cannot run on this machine, with what to do about it: its program is missing or too old, or the worker was
  /// not built. Starts no worker.
  std::optional<std::string> why_unavailable() const;

  /// For Channel: a process that is ready for a connection. Throws Outage and Stopped.
  std::shared_ptr<WorkerProcess> process(Sharing sharing, const std::stop_token& stop) const;

 private:
  WorkerKind kind_;
  std::shared_ptr<const WorkerSettings> settings_;
  std::shared_ptr<SharedJvm> jvm_;
};

}  // namespace sluice::script_module
