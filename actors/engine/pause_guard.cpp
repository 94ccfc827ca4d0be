#include <sluice/actors/engine/engine_status.hpp>
#include <sluice/actors/engine/pause_guard.hpp>
#include <sluice/actors/engine/processor_factory.hpp>
#include <sluice/flows/base/assert.hpp>

namespace sluice::engine {

PauseGuard::PauseGuard(EngineState& state, std::shared_ptr<FlowInstance> instance, ProcessorNames to_stop)
    : state_(state), instance_(std::move(instance)), to_stop_(std::move(to_stop)) {
  if (state.is_stopping) throw Outage("the engine is stopping");
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  const auto must_give_up = [&] { return state.has_failed || state.is_stopping; };
  state.has_paused = false;
  instance_->pause(to_stop_);
  // A timer or a task may wake an actor between the report and the suspension. Another report then follows.
  while (state.actors.wait_until([&] { return state.has_paused || must_give_up(); },
                                 deadline - std::chrono::steady_clock::now()) &&
         !must_give_up()) {
    suspension_ = instance_->runtime().actors.suspend_all();
    state.has_paused = false;
    if (instance_->is_quiescent()) return;
    suspension_.unlock();
  }
  const std::string reason = must_give_up() ? "the engine has failed or is stopping" : why_not_paused();
  instance_->resume();
  throw Outage("nothing was changed, because {}", reason);
}

PauseGuard::~PauseGuard() {
  if (!has_stopped_processors_) {
    instance_->resume();
    return;
  }
  const std::lock_guard lock(state_.mutex);
  try {
    if (next_) state_.adopt(*std::move(next_));
    if (state_.has_failed) return;
    instance_->respawn(next_ ? std::move(next_processors_) : make_processors(state_.flow), state_.stopped_processors);
    state_.is_instance_stale = false;
  } catch (const std::exception& error) {
    instance_->runtime().actors.fail(error.what());
  }
}

void PauseGuard::stop_processors() {
  state_.is_instance_stale = true;
  instance_->stop_processors(to_stop_);
  has_stopped_processors_ = true;
}

void PauseGuard::continue_with(Flow next, Processors processors) {
  SLUICE_ASSERT(has_stopped_processors_);
  next_ = std::move(next);
  next_processors_ = std::move(processors);
}

std::string PauseGuard::why_not_paused() const {
  for (const ProcessorStatistics& processor : statistics_of(state_).processors) {
    if (processor.tasks_at_work > 0 && to_stop_.contains(processor.name)) {
      return fmt::format("a task of '{}' does not end: terminate it first", processor.name);
    }
  }
  return fmt::format("the flow did not pause within {}", to_text(longest_wait));
}

}  // namespace sluice::engine
