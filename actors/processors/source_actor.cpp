// The part of SourceActor that decides which call each task gets next, and begins it.

#include <algorithm>
#include <utility>

#include <sluice/actors/processors/source_actor.hpp>
#include <sluice/flows/sdk/source_state.hpp>

namespace sluice::processors {
namespace {

constexpr std::uint64_t polls_in_disk_budget = 32;

std::deque<SourceTask> make_tasks(runtime::Runtime& runtime, std::size_t count) {
  std::deque<SourceTask> tasks;
  while (tasks.size() < count) tasks.emplace_back(runtime, tasks.size());
  return tasks;
}

}  // namespace

SourceActor::SourceActor(runtime::Runtime& runtime, std::size_t node, std::unique_ptr<Processor> processor)
    : ProcessorActor(runtime, node, std::move(processor)),
      self_(*this, mailbox_),
      tasks_(make_tasks(runtime, profile_.runs_in_parallel ? node_.tasks : 1)),
      gate_(runtime, node, mailbox_, tasks_.front().worker,
            [this](const std::string& reason) { report_shortage(reason); }) {
  give_processor(tasks_.front(), std::move(processor_));
  for (SourceTask& task : tasks_) {
    if (runtime.sources != Sources::run && profile_.is_listener) task.phase = Phase::done;
    task.has_more = !follows_cron();
    task.state = open_state();
  }
}

// A listener's threads use the callbacks, and so this actor, until they end.
SourceActor::~SourceActor() {
  for (SourceTask& task : tasks_) task.driver.reset();
}

void SourceActor::give_processor(SourceTask& task, std::unique_ptr<Processor> processor) {
  if (!processor) throw Error("{}: its properties are no longer valid", node_.name);
  task.driver.emplace(
      std::move(processor),
      Listener::EngineCallbacks{[this, &task] {
                                  if (!task.is_woken.exchange(true)) self_.send(Woken{});
                                },
                                [this] { return is_open_ && !runtime_.stop.stop_requested() && gate_.admits(); },
                                [this] { return runtime_.store.content_writer(); }});
}

void SourceActor::rebind(std::size_t node) {
  ProcessorActor::rebind(node);
  gate_.rebind(node);
  if (!shortage_.empty()) runtime_.metrics.set_outage(node, shortage_);
}

std::unique_ptr<store::StagedTable> SourceActor::open_state() const {
  return std::make_unique<store::StagedTable>(runtime_.store, store::state_prefix(node_.name, node_.setup.spec().type));
}

bool SourceActor::has_stored_claims() const { return profile_.consumes && has_unfinished_work(*open_state()); }

void SourceActor::on(host::Stop) {
  ProcessorActor::on(host::Stop{});
  work();
}

void SourceActor::on(Woken) { work(); }

void SourceActor::on(PauseDue due) {
  SourceTask& task = tasks_[due.task];
  if (due.pause != task.pauses) return;
  task.must_repeat_pause = true;
  work();
}

void SourceActor::work() {
  if (profile_.is_listener) {
    update_is_open();
    gate_.read_backlog();
  }
  if (must_defer_results()) return;
  for (std::size_t first = next_in_turn_, offset = 0; offset < tasks_.size(); ++offset) {
    SourceTask& task = tasks_[(first + offset) % tasks_.size()];
    if (const std::optional<Call> call = next_call(task)) begin(task, *call);
  }
}

void SourceActor::update_is_open() { is_open_ = is_enabled() && may_begin() && outputs_->room(false, 0).count > 0; }

bool SourceActor::is_switched_on(const SourceTask& task) const {
  if (!is_enabled() || task.phase == Phase::done) return false;
  return is_running_once() ? task.index == 0 : runtime_.sources != Sources::off;
}

/// Input that it has claimed would be stranded on a node that drains, or is no longer the primary.
bool SourceActor::must_finish_claims(const SourceTask& task) {
  return profile_.consumes && task.phase == Phase::waiting && !may_begin() && has_unfinished_work(*task.state);
}

std::optional<SourceTask::Call> SourceActor::next_call(SourceTask& task) {
  if (task.calling_since || task.phase == Phase::awaiting_commit) return std::nullopt;
  const bool must_finish = must_finish_claims(task);
  const bool may_take = must_finish || may_begin();
  // A listener that has begun to drain no longer listens, so it is stopped even if it has been switched on again.
  if (task.must_be_replaced || task.is_draining || !is_switched_on(task) || !(may_take || profile_.is_listener)) {
    if (!task.must_be_replaced && task.driver && task.driver->needs_draining()) {
      return is_all_accepted() ? std::optional(Call::drain) : std::nullopt;
    }
    const bool must_stop = task.must_be_replaced || task.is_started();
    return must_stop && task.unsynced_polls == 0 ? std::optional(Call::stop) : std::nullopt;
  }
  if (task.is_recovering) return std::nullopt;

  // Under back pressure a listener refuses new requests, but still commits and answers those that it accepted.
  const Call poll = task.is_started() ? Call::poll : Call::start;
  if (task.phase == Phase::listening) {
    return may_run() && (task.is_woken || poll == Call::start) ? std::optional(poll) : std::nullopt;
  }
  const bool has_room = must_finish || unreserved_room().count > 0;
  const bool needs_opening = profile_.is_listener && (!task.driver || task.driver->needs_opening());
  if (may_take && may_run() && (has_room || needs_opening) && is_due(task.has_more, task.index) &&
      (profile_.is_listener || gate_.try_pass())) {
    return poll;
  }

  if (!task.is_started() || (is_in_outage(task.index) && !is_due(false, task.index))) return std::nullopt;
  const bool is_paused = task.driver->is_paused();
  if (has_room && (profile_.is_listener || !gate_.is_closed())) {
    return is_paused ? std::optional(Call::resume) : std::nullopt;
  }
  return !is_paused || task.must_repeat_pause ? std::optional(Call::pause) : std::nullopt;
}

Load SourceActor::unreserved_room() const {
  std::uint64_t reserved = 0;
  for (const SourceTask& task : tasks_) reserved += task.reserved;
  return outputs_->room(false, reserved);
}

Load SourceActor::room_for_poll(const SourceTask& task) const {
  Load room = unreserved_room();
  if (room.count == 0) room = {1, 1};
  room.count = std::min(room.count, task.batch_limit);
  if (!profile_.is_listener) room.bytes = std::min(room.bytes, runtime_.store.budget().space_for_one_run());
  // The budget is checked between polls, so a poll that joins several batches must take only a little of it.
  if (const std::uint64_t budget = runtime_.flow.settings.disk.bytes; budget > 0 && profile_.consumes)
    room.bytes = std::min(room.bytes, budget / polls_in_disk_budget + 1);
  if (tasks_.size() == 1) return room;

  // A poll may wait long for its input, and must leave room for the other tasks meanwhile.
  const auto share_of = [&](std::uint64_t all) { return std::max<std::uint64_t>(all / tasks_.size(), 1); };
  return {std::min(room.count, share_of(outputs_->room(false, 0).count)), share_of(room.bytes)};
}

session::StepContext SourceActor::prepare_step(SourceTask& task) {
  const Load room = room_for_poll(task);
  task.reserved = room.count;
  task.content->begin_output();
  task.content->reserve_space_for(gate_.read_backlog());
  session::StepContext step = context(*task.content, room);
  // A task's own changes, once synced, must not hide what another task has changed since.
  if (tasks_.size() > 1) task.state->forget_committed();
  if (profile_.keeps_state) step.state = task.state.get();
  step.task = task.index;
  step.only_finishes = !may_begin();
  step.is_paced = is_running_once() || follows_cron() || node_.every.value_or(Duration{}) > Duration{};
  return step;
}

void SourceActor::begin(SourceTask& task, Call call) {
  if (!task.driver) give_processor(task, Setup(node_.setup).create());
  if (call == Call::poll) {
    task.is_woken = false;
    next_in_turn_ = task.index + 1;
  } else {
    task.awaits_input = false;
  }
  std::optional<session::StepContext> step;
  if (call == Call::start || call == Call::poll || call == Call::drain) step.emplace(prepare_step(task));
  task.is_draining = call == Call::drain;
  if (task.is_draining) step->stop = {};
  task.calling_since = runtime_.environment.now();
  note_calls();
  task.worker.address().send_uncounted([this, &task, call, step = std::move(step)] {
    SourceTask::Result result{};
    const auto run = [&] { result = task.run(call, step); };
    // Staying alive and stopping must not wait until another processor's slow call gives up its permit.
    step ? while_blocking(run) : run();
    self_.send(std::move(result));
  });
}

void SourceActor::note_calls() {
  std::size_t count = 0;
  std::size_t awaiting_input = 0;
  std::optional<TimePoint> earliest;
  for (const SourceTask& task : tasks_) {
    if (!task.calling_since) continue;
    ++count;
    if (task.awaits_input) ++awaiting_input;
    earliest = std::min(earliest.value_or(TimePoint::max()), *task.calling_since);
  }
  note_tasks(count, earliest, awaiting_input);
}

}  // namespace sluice::processors
