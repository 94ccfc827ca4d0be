#pragma once

// Pauses a running flow so that the flow or its store can be changed. While a PauseGuard lives, every transaction is
// committed and the actors are suspended. Its destructor lets the flow continue.

#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>

#include <sluice/actors/engine/engine_state.hpp>

namespace sluice::engine {

/// The caller holds EngineState::command_mutex for as long as it lives, and destroys it on the same thread.
class PauseGuard {
 public:
  /// How long it waits for the processors to end their runs, and for the last commit.
  static constexpr Duration longest_wait = std::chrono::seconds(20);

  /// Interrupts the processors in `to_stop`. Throws Outage, with the flow running again, if the flow does not pause.
  PauseGuard(EngineState& state, std::shared_ptr<FlowInstance> instance, ProcessorNames to_stop);
  PauseGuard(const PauseGuard&) = delete;
  PauseGuard& operator=(const PauseGuard&) = delete;

  /// Respawns whatever stop_processors() has ended. If that fails, the supervisor restarts the whole instance.
  ~PauseGuard();

  /// Ends the actors of `to_stop`, and the committer. From then on the caller may write to the store.
  void stop_processors();

  /// Makes the destructor continue with this flow and its processors. Call stop_processors() first.
  void continue_with(Flow next, Processors processors);

 private:
  std::string why_not_paused() const;

  EngineState& state_;
  const std::shared_ptr<FlowInstance> instance_;
  const ProcessorNames to_stop_;
  std::unique_lock<std::shared_mutex> suspension_;
  bool has_stopped_processors_ = false;
  std::optional<Flow> next_;
  Processors next_processors_;
};

}  // namespace sluice::engine
