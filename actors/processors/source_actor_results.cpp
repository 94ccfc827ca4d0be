// The part of SourceActor that handles what a task's call returned or threw, and reports a full disk.

#include <algorithm>
#include <utility>

#include <spdlog/logger.h>

#include <sluice/actors/processors/source_actor.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/redactor.hpp>

namespace sluice::processors {
namespace {

using When = Source::Next::When;

/// A flow that runs at the edge of its disk budget pauses all the time, and must not flood the log.
constexpr Duration time_between_warnings = std::chrono::minutes(1);

/// Keeps a pause() that returns zero from spinning.
constexpr Duration shortest_pause = std::chrono::milliseconds(1);

}  // namespace

void SourceActor::on(SourceTask::Result result) {
  SourceTask& task = tasks_[result.task];
  SLUICE_ASSERT(task.calling_since.has_value());
  if (must_defer_results()) {
    return defer_result(
        [this, later = std::make_shared<SourceTask::Result>(std::move(result))] { on(std::move(*later)); });
  }
  task.calling_since.reset();
  task.reserved = 0;
  note_calls();

  if (result.call == Call::stop) {
    finish_stop(task, result);
  } else if (result.has_thrown && result.call == Call::drain) {
    task.content = runtime_.store.content_writer();
    if (!task.driver->needs_draining())
      warn_of_unclean_stop("input that it had received may be lost: " + result.outage);
  } else if (result.has_thrown) {
    handle_failure(task, result);
  } else if (result.call == Call::pause) {
    task.must_repeat_pause = false;
    const PauseDue due{task.index, ++task.pauses};
    if (result.repeat_after) self_.send_after(std::max(*result.repeat_after, shortest_pause), due);
  } else if (result.call != Call::resume) {
    if (result.refusal) gate_.close(*result.refusal);
    if (result.call == Call::poll) finish_poll(task, result);
    // The next call waits until the committer has taken the transaction.
    return publish_step(task, std::move(result.transaction));
  }
  work();
}

void SourceActor::finish_poll(SourceTask& task, SourceTask::Result& result) {
  const auto [when, delay] = result.next;
  if (when != When::committed) {
    if (!gate_.is_closed()) recover(task.index);
    task.batch_limit = std::min<std::uint64_t>(task.batch_limit * 2, runtime::max_batch.count);
  }
  const bool single_pass = runtime_.sources == Sources::single_pass;
  const bool ends_scheduled_run = when == When::next_turn || when == When::drained;
  const bool has_sent = !std::ranges::all_of(result.transaction.outcome.sent, &Batch::empty);
  task.has_sent = task.has_sent || has_sent;
  if (ends_scheduled_run) {
    if (task.index == 0) end_run_once();
    record_scheduled_run(result.transaction, std::exchange(task.has_sent, false));
  }
  const Duration every = ends_scheduled_run && !single_pass ? until_next_scheduled_run() : Duration{};
  delay_next_run(std::max(delay, every), task.index);
  task.has_more = when != When::drained && every == Duration{};
  task.awaits_input = when == When::drained && !has_sent && std::max(delay, every) == Duration{};

  task.phase = Phase::waiting;
  if (when == When::drained && single_pass) task.phase = Phase::done;
  if (when == When::woken) task.phase = Phase::listening;
  if (when == When::committed) {
    has_acknowledged_ = true;
    task.phase = Phase::awaiting_commit;
  }
}

void SourceActor::publish_step(SourceTask& task, transactions::Transaction transaction) {
  const Synced synced{task.index, task.phase == Phase::awaiting_commit};
  if (synced.polls_again || !transaction.outcome.after_commit.empty()) {
    ++task.unsynced_polls;
    transaction.on_committed = [self = self_, synced] { self.send(synced); };
  }
  add_state_changes(transaction, task.state->take_changes());
  publish(std::move(transaction), &task.worker);
  if (profile_.is_listener) update_is_open();
}

void SourceActor::on(Synced synced) {
  SourceTask& task = tasks_[synced.task];
  --task.unsynced_polls;
  if (synced.polls_again) {
    begin(task, Call::poll);
  } else if (task.unsynced_polls == 0) {
    work();
  }
}

/// A failed stop() is no outage, because nothing would end that.
void SourceActor::finish_stop(SourceTask& task, const SourceTask::Result& result) {
  task.must_be_replaced = false;
  if (!task.driver && task.phase == Phase::listening) task.phase = Phase::waiting;
  if (!result.outage.empty()) warn_of_unclean_stop(result.outage);
}

void SourceActor::warn_of_unclean_stop(const std::string& reason) {
  const Redactor redactor = runtime_.flow.redactor ? *runtime_.flow.redactor : Redactor();
  logger_->warn("{}: did not stop cleanly: {}", node_.name, printable(redactor.message(reason)));
}

void SourceActor::handle_failure(SourceTask& task, const SourceTask::Result& result) {
  task.phase = Phase::waiting;
  task.must_be_replaced = !task.driver->survives_errors();
  if (task.index == 0) end_run_once();
  if (runtime_.stop.stop_requested()) return;
  if (result.refusal && !has_acknowledged_ && runtime_.sources == Sources::single_pass) {
    // The source leaves its input in place, so it would begin with the same input again, and `--once` would never end.
    task.phase = Phase::done;
    return report_shortage(result.outage);
  }

  task.content = runtime_.store.content_writer();
  if (task.must_be_replaced) troubles_.clear_all();
  task.has_more = true;
  task.awaits_input = false;
  task.batch_limit = 1;
  task.is_recovering = true;
  if (result.refusal) {
    gate_.close(*result.refusal);
  } else if (!result.outage.empty()) {
    back_off(result.outage, task.index);
  }
  // A new processor acknowledges input on the strength of its state, so that state must be synced first.
  submit({.on_committed = [self = self_, recovered = Recovered{task.index}] { self.send(recovered); }});
}

void SourceActor::on(Recovered recovered) {
  SourceTask& task = tasks_[recovered.task];
  task.is_recovering = false;
  // The failed call was undone by putting the old values back. Committed later, they would overwrite another task's.
  task.state = open_state();
  work();
}

void SourceActor::report_shortage(const std::string& reason) {
  if (reason != shortage_) {
    if (reason.empty() && std::exchange(is_pause_logged_, false)) logger_->info("{}: goes on", node_.name);
    shortage_ = reason;
    if (!reason.empty() || outage().empty()) {
      runtime_.metrics.set_outage(index_, reason);
      transactions::Transaction transaction;
      store::write_outage(transaction.tables.emplace_back().changes, node_.name, reason);
      submit(std::move(transaction));
    }
  }
  if (const TimePoint now = runtime_.environment.now(); !reason.empty() && !is_pause_logged_ && now >= quiet_until_) {
    logger_->warn("{}: pauses until there is room: {}", node_.name, printable(reason));
    is_pause_logged_ = true;
    quiet_until_ = now + time_between_warnings;
  }
  work();
}

}  // namespace sluice::processors
