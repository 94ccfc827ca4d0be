// The keeper's part in changing the flow or the store while the engine runs.

#include <algorithm>

#include <sluice/actors/engine/engine_supervisor.hpp>
#include <sluice/actors/engine/processor_factory.hpp>
#include <sluice/actors/processors/source_actor.hpp>

namespace sluice::engine {
namespace {

/// For the processors that leave to end their runs, and for the last commit.
constexpr Duration longest_wait = std::chrono::seconds(20);

ProcessorNames names_in(const Flow& flow) {
  ProcessorNames names;
  for (const Node& node : flow.nodes) names.insert(node.name);
  return names;
}

}  // namespace

/// While it lives, the troupe is at rest and held. Its maker holds `changing_`.
class EngineSupervisor::PauseGuard {
 public:
  PauseGuard(EngineSupervisor& keeper, std::shared_ptr<FlowInstance> troupe, ProcessorNames leaving)
      : keeper_(keeper), troupe_(std::move(troupe)), leaving_(std::move(leaving)) {
    if (keeper.is_stopping_) throw Outage("the engine is stopping");
    const auto deadline = std::chrono::steady_clock::now() + longest_wait;
    const auto must_give_up = [&] { return keeper.has_failed_ || keeper.is_stopping_; };
    keeper.has_rested_ = false;
    troupe_->pause(leaving_);
    // A timer or a task may stir it again before it is held, and it then comes to rest again.
    while (keeper.stage_.wait_until([&] { return keeper.has_rested_ || must_give_up(); },
                                    deadline - std::chrono::steady_clock::now()) &&
           !must_give_up()) {
      hold_ = troupe_->runtime().actors.suspend_all();
      keeper.has_rested_ = false;
      if (troupe_->is_quiescent()) return;
      hold_.unlock();
    }
    const std::string obstacle = must_give_up() ? "the engine has failed or is stopping" : slowest();
    troupe_->resume();
    throw Outage("nothing was changed, because {}", obstacle);
  }

  PauseGuard(const PauseGuard&) = delete;
  PauseGuard& operator=(const PauseGuard&) = delete;

  /// The troupe goes on, unless it is closing.
  ~PauseGuard() {
    if (!is_dismissed_) {
      troupe_->resume();
      return;
    }
    const std::lock_guard lock(keeper_.mutex_);
    try {
      if (next_) keeper_.adopt(*std::move(next_));
      if (keeper_.has_failed_) return;
      troupe_->respawn(next_ ? std::move(processors_) : make_processors(keeper_.flow_), keeper_.stopped_);
      keeper_.is_out_of_step_ = false;
    } catch (const std::exception& error) {
      troupe_->runtime().actors.fail(error.what());
    }
  }

  void dismiss() {
    keeper_.is_out_of_step_ = true;
    troupe_->stop_processors(leaving_);
    is_dismissed_ = true;
  }

  void go_on_with(Flow next, Processors processors) {
    next_ = std::move(next);
    processors_ = std::move(processors);
  }

 private:
  std::string slowest() const {
    for (const ProcessorStatistics& processor : keeper_.statistics().processors) {
      if (processor.tasks_at_work > 0 && leaving_.contains(processor.name)) {
        return fmt::format("a task of '{}' does not end: terminate it first", processor.name);
      }
    }
    return fmt::format("the flow did not come to rest in {}", to_text(longest_wait));
  }

  EngineSupervisor& keeper_;
  const std::shared_ptr<FlowInstance> troupe_;
  const ProcessorNames leaving_;
  std::unique_lock<std::shared_mutex> hold_;
  bool is_dismissed_ = false;
  std::optional<Flow> next_;
  Processors processors_;  ///< of `next_`
};

/// What was stopped or started by hand stays so, unless the flow has changed its mind about it.
void EngineSupervisor::adopt(Flow next) {
  std::map<std::string_view, bool> was_disabled;
  for (const Node& node : flow_.nodes) was_disabled.emplace(node.name, node.disabled);
  ProcessorNames stopped;
  for (const Node& node : next.nodes) {
    const auto old = was_disabled.find(node.name);
    const bool is_same = old != was_disabled.end() && old->second == node.disabled;
    if (is_same ? stopped_.contains(node.name) : node.disabled) stopped.insert(node.name);
  }
  stopped_ = std::move(stopped);
  renamed_ = renamed_queues(flow_, next);
  flow_ = std::move(next);
}

/// The store takes its settings when it is opened.
void EngineSupervisor::reopen_with(Flow next) {
  {
    const std::shared_ptr<FlowInstance> running = troupe_in_step();
    const PauseGuard interlude(*this, running, names_in(flow_));
    if (running->has_tasks_left_behind()) {
      throw Outage("nothing was changed: new settings need the store closed, and a terminated task still has it open");
    }
    const std::lock_guard lock(mutex_);
    is_reopening_ = is_out_of_step_ = true;
    reason_ = "it is taking up new settings";
    running->begin_closing([self = self_] { self.send(Closed{}); });
    adopt(std::move(next));
  }
  stage_.wait_until([&] { return !is_reopening_ || is_stopping_; }, longest_wait);
}

Reloaded EngineSupervisor::reload(Flow next) {
  const std::lock_guard changing(changing_);
  check_reloadable(next.settings, flow_.settings);
  check_services(next, &flow_, company_.environment);
  Processors processors = make_processors(next);
  const ProcessorNames before = names_in(flow_);
  const ProcessorNames after = names_in(next);
  const bool reopens = next.settings != flow_.settings;

  std::shared_ptr<FlowInstance> running;
  {
    const std::lock_guard lock(mutex_);
    running = troupe_;
    if (running && is_out_of_step_) throw Outage("nothing was changed, because the engine is just starting again");
  }
  const ProcessorNames leaving =
      running && !reopens ? processors_to_stop(next, processors, running->runtime()) : before;
  Reloaded reloaded;
  std::ranges::set_difference(after, before, std::back_inserter(reloaded.added));
  std::ranges::set_difference(before, after, std::back_inserter(reloaded.removed));
  std::ranges::set_intersection(leaving, after, std::back_inserter(reloaded.restarted));

  // A new listener may want the port of one that leaves.
  const bool frees_ports = running && std::ranges::any_of(leaving, [&](const std::string& name) {
                             return running->processor(node_named(name)).profile().is_listener;
                           });
  std::vector<std::size_t> to_check_later;
  for (std::size_t node = 0; node < processors.size(); ++node) {
    if (before.contains(next.nodes[node].name) && !leaving.contains(next.nodes[node].name)) continue;
    if (frees_ports && session::profile_of(*processors[node]).is_listener) {
      to_check_later.push_back(node);
    } else {
      check_processor(next.nodes[node], *processors[node], company_);
    }
  }

  if (!running) {
    // New settings may be the very way out of the failure.
    const std::lock_guard lock(mutex_);
    if (troupe_) throw Outage("nothing was changed, because the engine is just starting again");
    adopt(std::move(next));
    return reloaded;
  }
  if (!reopens || frees_ports) {
    PauseGuard interlude(*this, running, leaving);
    interlude.dismiss();
    for (const std::size_t node : to_check_later) check_processor(next.nodes[node], *processors[node], company_);
    if (!reopens) {
      interlude.go_on_with(std::move(next), std::move(processors));
      return reloaded;
    }
  }
  running.reset();
  reopen_with(std::move(next));
  return reloaded;
}

void EngineSupervisor::restart_processors(const std::function<bool(const Node&)>& restarts,
                                          const std::function<void()>& at_rest) {
  const std::lock_guard changing(changing_);
  ProcessorNames leaving;
  for (const Node& node : flow_.nodes) {
    if (restarts(node)) leaving.insert(node.name);
  }
  PauseGuard interlude(*this, troupe_in_step(), std::move(leaving));
  interlude.dismiss();
  const std::lock_guard lock(mutex_);
  at_rest();
}

std::shared_ptr<store::Store> EngineSupervisor::store_to_repair(std::string_view processor) {
  struct Loan {
    std::unique_lock<std::timed_mutex> changing;
    std::optional<PauseGuard> interlude;
  };
  const auto loan = std::make_shared<Loan>();
  loan->changing = std::unique_lock(changing_);
  const std::shared_ptr<FlowInstance> running = troupe_in_step();
  ProcessorNames leaving;
  // What is moved to a processor of the primary's must be sent on there.
  const bool follows = membership_ && membership_->led_term().number == 0;
  for (const Node& node : flow_.nodes) {
    if (node.name == processor || (follows && node.primary_only)) leaving.insert(node.name);
  }
  loan->interlude.emplace(*this, running, std::move(leaving)).dismiss();
  return {loan, &running->runtime().store};
}

}  // namespace sluice::engine
