#include <algorithm>
#include <iterator>

#include <sluice/actors/engine/engine_status.hpp>
#include <sluice/flows/base/exception_message.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/session/service_uses.hpp>

namespace sluice::engine {
namespace {

/// A disk that has not finished a commit in this time is reported.
constexpr Duration longest_commit = std::chrono::minutes(1);

/// A processor's call that takes longer, such as one that runs a program, has probably hung.
constexpr Duration longest_call = std::chrono::minutes(15);

/// The caller holds the state's mutex.
Statistics with_actor_state(EngineState& state, Statistics statistics) {
  for (ProcessorStatistics& processor : statistics.processors) {
    processor.is_running = !state.stopped_processors.contains(processor.name);
    if (state.instance) state.instance->describe(processor);
  }
  if (state.instance) {
    statistics.deepest_mailbox = state.instance->runtime().actors.deepest_mailbox();
    statistics.troubles = state.instance->runtime().troubles.causes();
  }
  return statistics;
}

/// The caller holds the state's mutex.
bool has_running_user(const EngineState& state, const std::string& service) {
  return std::ranges::any_of(state.flow.nodes, [&](const Node& node) {
    return !state.stopped_processors.contains(node.name) &&
           std::ranges::count(session::services_used_by(node.definition, state.flow), service) > 0;
  });
}

std::string trouble_of(const Service& service) {
  try {
    return service.trouble();
  } catch (...) {
    return message_in_flight();
  }
}

/// A service that only stopped processors use holds nothing up, and would not find out that its server is back.
void add_service_troubles(EngineState& state, std::vector<Trouble>& troubles) {
  const std::lock_guard lock(state.mutex);
  if (state.is_stopped) return;
  for (const auto& [name, service] : state.flow.services) {
    const std::string cause = trouble_of(*service.instance);
    if (cause.empty() || !has_running_user(state, name)) continue;
    troubles.push_back({.summary = fmt::format("the service {} cannot work", quote(name)),
                        .cause = (state.flow.redactor ? *state.flow.redactor : Redactor()).message(cause)});
  }
}

}  // namespace

Statistics statistics_of(EngineState& state) {
  const std::lock_guard lock(state.mutex);
  return with_actor_state(state, state.metrics.snapshot(state.context.environment.now()));
}

Statistics health_of(EngineState& state) {
  const std::lock_guard lock(state.mutex);
  return with_actor_state(state, state.metrics.health());
}

std::vector<Trouble> troubles_of(EngineState& state, const Statistics& statistics) {
  if (state.is_stopping) return {{.summary = "the engine is stopping"}};
  if (const std::lock_guard lock(state.mutex); state.has_failed) {
    return {{.summary = "the engine has failed, and keeps trying: " + state.down_reason}};
  }
  if (state.is_reopening) return {{.summary = "the engine is restarting with new settings"}};
  std::vector<Trouble> troubles;
  try {
    state.check_data_directory();
    if (state.open_store()->is_low_on_space({})) {
      troubles.push_back({.summary = "the disk or its budget is full, so no input is taken"});
    }
  } catch (const Exception& error) {
    troubles.push_back({.summary = error.what()});
  }
  const TimePoint now = state.context.environment.now();
  if (const std::optional<TimePoint> since = statistics.committing_since; since && now - *since > longest_commit) {
    troubles.push_back({.summary = "the disk has not finished a commit since " + utc_text(*since)});
  }
  for (const ProcessorStatistics& processor : statistics.processors) {
    if (!processor.at_work_since || now - *processor.at_work_since <= longest_call) continue;
    troubles.push_back({processor.name, fmt::format("{} has been in one call for over {}", quote(processor.name),
                                                    to_text(longest_call))});
  }
  add_service_troubles(state, troubles);
  std::ranges::move(troubles_in(statistics), std::back_inserter(troubles));
  return troubles;
}

}  // namespace sluice::engine
