#pragma once

// The process of one worker, from its start to the removal of all that it leaves behind.

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include <sluice/flows/modules/script/host/worker.hpp>
#include <sluice/flows/sdk/programs.hpp>

namespace sluice::script_module {

/// The worker leads a process group, which is killed when it ends. A thread collects its output and reaps it.
///
/// A *guard* does the same if the engine dies: it is a shell that waits for the end of a pipe, and then kills the group
/// and removes the worker's directory. So that works even when the worker is stuck in native code. Thread-safe.
class WorkerProcess {
 public:
  using Clock = std::chrono::steady_clock;

  /// Does not wait for it to be ready. Throws Outage.
  WorkerProcess(WorkerKind kind, const WorkerSettings& settings);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// Throws Outage if it ends first or takes too long, and Stopped.
  void wait_until_ready(const std::stop_token& stop);

  /// A new non-blocking connection. Throws Outage.
  os::Descriptor connect();

  /// Becomes readable when it has ended.
  int exit_descriptor() const { return exit_.number(); }

  /// Whether it has ended, or is being killed.
  bool has_ended() const;

  /// When it ended, if it did so without ever having been ready.
  std::optional<Clock::time_point> failed_start() const;

  /// Kills it, and waits for its end. `reason` is what its other channels are told.
  void kill(std::string reason);

  /// The same for one that has been silent. Returns where the code was, as place_of_crash() does.
  std::string kill_silent(std::string reason);

  /// For a channel whose connection has ended: waits for the process to end too, and says how it did.
  WorkerEnded explain_end();

  /// Has it killed after this time. Zero takes that back.
  void kill_after(Duration delay);

  /// Keeps a line for take_output().
  void add_output(std::string_view line);

  /// The whole lines that it has written since the last call. It keeps the latest 64 KB of them.
  std::string take_output();

 private:
  void start(const WorkerSettings& settings);
  void start_guard();
  void monitor();
  void read_output();
  void keep_output(std::string_view text);
  void clean_up();
  void signal_group(int signal, std::string reason);
  bool wait_for_end(Duration limit);

  const WorkerKind kind_;
  std::filesystem::path directory_;
  os::Descriptor input_;
  os::Descriptor output_;
  os::Descriptor exit_;
  os::Descriptor timer_;
  os::Descriptor guard_input_;
  pid_t guard_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  pid_t id_ = 0;  ///< zero once it may have been reaped
  bool is_ready_ = false;
  std::optional<Clock::time_point> ended_at_;
  std::string kill_reason_;
  std::string how_it_ended_;
  bool was_killed_ = false;
  std::string place_;
  std::string unfinished_line_;
  std::string recent_output_;  ///< for the report of its end
  std::string new_output_;
  std::uint64_t dropped_bytes_ = 0;
  std::atomic<bool> has_new_output_ = false;

  std::thread monitor_;
};

}  // namespace sluice::script_module
