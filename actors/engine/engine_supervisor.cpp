#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/engine/engine_supervisor.hpp>
#include <sluice/actors/engine/processor_factory.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/storage/store/data_directory.hpp>

namespace sluice::engine {
namespace {

constexpr Duration first_backoff = std::chrono::milliseconds(20);
constexpr Duration longest_backoff = std::chrono::seconds(10);

/// An instance that has run for this long resets the back-off.
constexpr Duration stable_time = std::chrono::minutes(1);

/// Unless its sources run, the engine gives up after this many failures in a row: someone is waiting for it to finish.
constexpr std::size_t max_failures = 6;

}  // namespace

EngineSupervisor::EngineSupervisor(EngineState& state) : state_(state) {
  state.context.on_settled = [this](std::uint64_t ticket) {
    settled_ticket_ = std::max<std::uint64_t>(settled_ticket_, ticket);
    state_.actors.wake_waiters();
  };
  state.context.on_paused = [this] {
    state_.has_paused = true;
    state_.actors.wake_waiters();
  };
  state.context.on_failed = [this](const std::string& reason) {
    state_.has_failed = true;
    ++state_.failed_instances;
    self_.send(Failed{reason});
    state_.actors.wake_waiters();
  };
}

EngineSupervisor::~EngineSupervisor() { stop(true); }

void EngineSupervisor::start() {
  const EngineContext& context = state_.context;
  check_services(state_.flow, nullptr, context.environment);
  Processors processors = make_processors(state_.flow);
  for (std::size_t node = 0; node < processors.size(); ++node) {
    check_processor(state_.flow.nodes[node], *processors[node], context);
  }
  state_.services.start(state_.flow);
  const std::lock_guard lock(state_.mutex);
  open(std::move(processors));
  state_.directory_identity =
      store::data_directory_identity(context.environment.files(), context.options.data_directory);
}

void EngineSupervisor::open(Processors processors) {
  SLUICE_ASSERT(!state_.instance && !closed_instance_);  // the store has one writer
  state_.has_failed = false;
  opened_at_ = state_.context.environment.now();
  state_.instance = std::make_shared<FlowInstance>(state_.context, std::move(processors), state_.stopped_processors);
  state_.is_instance_stale = false;
  if (settle_request_.ticket > settled_ticket_) state_.instance->idle_detector().send(settle_request_);
}

void EngineSupervisor::begin_closing() {
  state_.instance->begin_closing([self = self_] { self.send(Closed{}); });
}

void EngineSupervisor::begin_reopening() {
  state_.is_reopening = state_.is_instance_stale = true;
  state_.down_reason = "it is applying new settings";
  begin_closing();
}

void EngineSupervisor::on(const Failed& failed) {
  const std::lock_guard lock(state_.mutex);
  if (state_.is_stopped) return;
  state_.down_reason = failed.reason;
  if (state_.context.environment.now() - opened_at_ > stable_time) failures_in_a_row_ = 0;
  begin_closing();
}

void EngineSupervisor::on(Closed) {
  const std::lock_guard lock(state_.mutex);
  if (state_.is_stopped) return;
  state_.metrics.detach();
  closed_instance_ = std::exchange(state_.instance, nullptr);
  if (closed_instance_.use_count() == 1) closed_instance_.reset();
  if (state_.unsynced_inputs.exchange(0) > 0) has_dropped_inputs_ = true;
  state_.is_reopening ? self_.send(host::Due{}) : schedule_restart();
}

void EngineSupervisor::schedule_restart() {
  if (++failures_in_a_row_ >= max_failures && state_.context.options.sources != Sources::run) {
    has_given_up_ = true;
    return state_.actors.wake_waiters();
  }
  const Duration backoff =
      std::min(first_backoff * (1U << std::min<std::size_t>(failures_in_a_row_ - 1, 16)), longest_backoff);
  state_.context.bulletin_log.logger().error("{}; going back to the last commit in {}", printable(state_.down_reason),
                                             to_text(backoff));
  self_.send_after(backoff, host::Due{});
}

void EngineSupervisor::on(host::Due) {
  const std::lock_guard lock(state_.mutex);
  if (state_.is_stopped) return;
  if (closed_instance_.use_count() > 1) return self_.send_after(first_backoff, host::Due{});
  closed_instance_.reset();
  try {
    if (!state_.is_reopening) state_.metrics.count_restart();
    state_.check_data_directory();
    open(make_processors(state_.flow));
  } catch (const std::exception& error) {
    state_.has_failed = true;
    state_.down_reason = error.what();
    schedule_restart();
  }
  state_.is_reopening = false;
  state_.actors.wake_waiters();
}

bool EngineSupervisor::settle(bool flush, std::optional<Duration> timeout) {
  std::uint64_t ticket = 0;
  {
    const std::lock_guard lock(state_.mutex);
    settle_request_ = {settle_request_.ticket + 1, flush};
    ticket = settle_request_.ticket;
    if (state_.instance) state_.instance->idle_detector().send(settle_request_);
  }
  const bool is_over = state_.actors.wait_until([&] { return settled_ticket_ >= ticket || has_given_up_; }, timeout);

  const std::lock_guard lock(state_.mutex);
  if (has_given_up_) throw Error(state_.down_reason);
  if (std::exchange(has_dropped_inputs_, false)) {
    throw Error("flowfiles that were sent since the flow last settled may not have been stored: {}",
                state_.down_reason);
  }
  if (!is_over) return false;
  if (settled_ticket_ < ticket) throw Stopped();
  failures_in_a_row_ = 0;
  return true;
}

bool EngineSupervisor::free_space(std::optional<Duration> timeout) {
  std::shared_ptr<content::ContentStore> content;
  {
    const std::lock_guard lock(state_.mutex);
    if (!state_.instance || state_.is_stopped) return true;
    content = state_.instance->runtime().store.content().shared_from_this();
  }
  if (state_.context.options.simulation != nullptr)
    return state_.actors.wait_until([&] { return content->await_swept({}); }, timeout);
  return content->await_swept(timeout.value_or(std::chrono::hours(1)));
}

std::optional<std::string> EngineSupervisor::failure() {
  const std::lock_guard lock(state_.mutex);
  if (!has_given_up_ && !(state_.is_stopped && state_.has_failed)) return std::nullopt;
  const std::optional<std::string> latest =
      state_.instance ? state_.instance->runtime().actors.failure() : std::nullopt;
  return latest.value_or(state_.down_reason);
}

void EngineSupervisor::stop(bool commit) {
  state_.is_stopping = true;
  state_.actors.wake_waiters();
  const std::lock_guard stopping(stop_mutex_);
  std::uint64_t ticket = 0;
  {
    // The locks are released before the wait below, because a task that it waits for may be calling the engine.
    const std::lock_guard command(state_.command_mutex);
    const std::lock_guard lock(state_.mutex);
    if (std::exchange(state_.is_stopped, true)) return;
    ticket = ++settle_request_.ticket;
  }
  // From here on the instance is not replaced, so it can be read without a lock.
  if (commit && state_.accepts_commands()) {
    state_.instance->request_stop();
    state_.instance->idle_detector().send(IdleDetector::Settle{ticket, false});
    state_.actors.wait_until([&] { return settled_ticket_ >= ticket || state_.has_failed; }, std::nullopt);
  }
  if (state_.instance) state_.instance->close();
  state_.actors.close();
  const std::lock_guard command(state_.command_mutex);
  state_.services.stop_all();
}

}  // namespace sluice::engine
