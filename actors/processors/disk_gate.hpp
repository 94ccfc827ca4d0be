#pragma once

// Back pressure from the disk, for a source. The gate closes while the disk or its budget has no room, or only as much
// as the flowfiles that are queued downstream may need. write_throttle.hpp does the same for processors that take
// input.

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include <sluice/actors/host/messages.hpp>
#include <sluice/actors/host/worker.hpp>
#include <sluice/actors/processors/downstream_queues.hpp>
#include <sluice/actors/runtime/runtime.hpp>

namespace sluice::processors {

/// Part of the source's actor. Unless stated, its methods are for that actor alone.
class DiskGate {
 public:
  static constexpr Duration tick_interval = std::chrono::milliseconds(500);

  /// Waiting for the queues downstream is ordinary back pressure. It is reported once they have not moved for this many
  /// ticks.
  static constexpr std::size_t ticks_until_reported = 120;

  /// Queues that have not changed for this many ticks are idle: see when_idle().
  static constexpr std::size_t ticks_until_idle = ticks_until_reported / 2;

  /// There may be room again.
  struct Freed {};
  /// The timer of a closed gate. Other programs may free space, and no message tells of that.
  struct Tick {};
  struct Checked {
    std::optional<std::string> shortage;
    bool is_for_backlog = false;
  };

  /// `on_change` is called with the reason why the gate has closed, or with none when input may be taken again or
  /// the reason is ordinary back pressure.
  DiskGate(runtime::Runtime& runtime, std::size_t node, host::Mailbox& mailbox, const host::Worker& worker,
           std::function<void(const std::string&)> on_change);
  void rebind(std::size_t node);

  /// Reads the queues after the source. admits() goes by the last reading.
  Backlog read_backlog();

  /// Whether input may be taken now. If not, `on_change` follows when it may.
  bool try_pass();

  /// For an input that has turned out not to fit.
  void close(const NoRoom& refusal);

  /// See ProcessorActor::Blocked.
  void note_blocked();

  /// These three are for any thread. The first blocks while it frees space.
  bool admits();
  bool is_closed() const { return is_closed_; }
  void note_freed() const;

  void on(host::Stalled);
  void on(Freed);
  void on(Tick);
  void on(const Checked& checked);

 private:
  void check();

  runtime::Runtime& runtime_;
  host::Address<DiskGate> self_;
  const host::Worker& worker_;
  std::function<void(const std::string&)> on_change_;

  std::optional<DownstreamQueues> downstream_;
  std::mutex backlog_mutex_;
  Backlog backlog_;
  std::size_t unchanged_ticks_ = 0;  ///< since the backlog last changed

  std::atomic<bool> is_closed_ = false;
  std::uint64_t wanted_bytes_ = 0;
  std::size_t ticks_ = 0;  ///< since an input was refused
  bool is_checking_ = false;
  bool is_check_stale_ = false;
  bool has_timer_ = false;
};

}  // namespace sluice::processors
