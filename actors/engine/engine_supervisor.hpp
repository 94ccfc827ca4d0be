#pragma once

// The actor that starts and stops the flow, and outlives all others. When one of them throws or a commit fails, it
// discards the whole FlowInstance, with any work that ran ahead of the disk, and starts a new one from the last commit.

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <sluice/actors/engine/engine_state.hpp>

namespace sluice::engine {

/// The public methods other than on() are for the engine's callers, and are thread-safe.
class EngineSupervisor {
 public:
  struct Failed {
    std::string reason;
  };

  /// No actor of the instance runs any more.
  struct Closed {};

  /// The state must outlive it.
  explicit EngineSupervisor(EngineState& state);
  EngineSupervisor(const EngineSupervisor&) = delete;
  EngineSupervisor& operator=(const EngineSupervisor&) = delete;
  ~EngineSupervisor();

  /// Starts the flow, or throws. Call it once, before all else.
  void start();

  /// Closes the instance, which must be paused, and then opens the store again for the state's flow. The caller holds
  /// both of the state's locks. EngineState::is_reopening turns false when that is done.
  void begin_reopening();

  // See Engine for these.
  bool settle(bool flush, std::optional<Duration> timeout);
  bool free_space(std::optional<Duration> timeout);
  std::optional<std::string> failure();

  /// With `commit` this is Engine::stop(), and without it Engine::abandon().
  void stop(bool commit);

  void on(const Failed& failed);
  void on(Closed);
  void on(host::Due);

 private:
  void open(Processors processors);
  void begin_closing();
  void schedule_restart();

  EngineState& state_;
  host::Mailbox mailbox_{state_.actors, host::Thread::dedicated};
  host::Address<EngineSupervisor> self_{*this, mailbox_};

  std::atomic<std::uint64_t> settled_ticket_ = 0;
  std::atomic<bool> has_given_up_ = false;
  std::mutex stop_mutex_;  ///< taken before the state's locks

  // Guarded by EngineState::mutex.
  std::shared_ptr<FlowInstance> closed_instance_;  ///< kept while someone still reads its store
  IdleDetector::Settle settle_request_{0, false};  ///< the latest, which a new instance is asked again
  bool has_dropped_inputs_ = false;
  std::size_t failures_in_a_row_ = 0;
  TimePoint opened_at_;
};

}  // namespace sluice::engine
