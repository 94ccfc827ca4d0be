#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/processors/source_actor.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/sdk/source_state.hpp>
#include <sluice/flows/session/process_session.hpp>

namespace sluice::processors {
namespace {

using When = Source::Next::When;

/// A flow that runs at the edge of its disk budget pauses all the time, and must not flood the log.
constexpr Duration time_between_warnings = std::chrono::minutes(1);

constexpr std::uint64_t polls_in_disk_budget = 32;

}  // namespace

SourceActor::SourceActor(runtime::Runtime& runtime, std::size_t node, std::unique_ptr<Processor> processor)
    : ProcessorActor(runtime, node, std::move(processor)),
      self_(*this, mailbox_),
      content_(runtime.store.content_writer()),
      worker_(runtime.actors, host::Thread::dedicated),
      phase_(Phase::waiting),
      gate_(runtime, node, mailbox_, worker_, [this](const std::string& reason) { report_shortage(reason); }),
      driver_(make_source_driver(*processor_, listener_callbacks())) {
  const Sources sources = runtime.sources;
  if (sources == Sources::off || (sources == Sources::single_pass && profile_.is_listener)) phase_ = Phase::done;
  has_more_ = !follows_cron();
}

// A listener's threads use the callbacks, and so this actor, until they end.
SourceActor::~SourceActor() { processor_.reset(); }

void SourceActor::rebind(std::size_t node) {
  ProcessorActor::rebind(node);
  gate_.rebind(node);
  if (!shortage_.empty()) runtime_.metrics.set_outage(node, shortage_);
}

bool SourceActor::has_stored_claims() const {
  return profile_.consumes && has_unfinished_work(store::StagedTable(
                                  runtime_.store, store::state_prefix(node_.name, node_.setup.spec().type)));
}

void SourceActor::work() {
  // Input that it has claimed would be stranded on a node that drains, or is no longer the primary.
  const bool must_finish =
      profile_.consumes && phase_ == Phase::waiting && !may_begin() && has_unfinished_work(own_state());
  const bool has_room = must_finish || outputs_->room(false, 0).count > 0;
  const bool may_take = must_finish || may_begin();
  is_open_ = is_enabled() && has_room && may_take;
  if (profile_.is_listener) gate_.read_backlog();
  if (phase_ == Phase::listening) {
    if (may_run() && is_woken_) poll();
  } else if (phase_ == Phase::waiting && may_take && may_run() && (has_room || driver_->needs_opening()) &&
             is_due(has_more_)) {
    // Under back pressure a listener refuses new requests, but still commits and answers those that it accepted.
    if (profile_.is_listener || gate_.try_pass()) poll();
  }
}

void SourceActor::report_shortage(const std::string& reason) {
  if (reason != shortage_) {
    if (reason.empty() && std::exchange(is_pause_logged_, false)) logger_->info("{}: goes on", node_.name);
    shortage_ = reason;
    if (!reason.empty() || !is_in_outage()) {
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

void SourceActor::on(Woken) { work(); }

Listener::EngineCallbacks SourceActor::listener_callbacks() {
  return {[this] {
            if (!is_woken_.exchange(true)) self_.send(Woken{});
          },
          [this] { return is_open_ && !runtime_.stop.stop_requested() && gate_.admits(); },
          [this] { return runtime_.store.content_writer(); }};
}

void SourceActor::on(host::Committed) { poll(); }

void SourceActor::poll() {
  phase_ = Phase::polling;
  is_woken_ = false;
  Load room = outputs_->room(false, 0);
  if (room.count == 0) room = {1, 1};
  if (batch_limit_ < runtime::max_batch.count) room.count = std::min<std::uint64_t>(room.count, batch_limit_);
  if (!profile_.is_listener) room.bytes = std::min(room.bytes, runtime_.store.budget().space_for_one_run());
  // The budget is checked between polls, so a poll that joins several batches must take only a little of it.
  if (const std::uint64_t budget = runtime_.flow.settings.disk.bytes; budget > 0 && profile_.consumes)
    room.bytes = std::min(room.bytes, budget / polls_in_disk_budget + 1);
  content_->begin_output();
  content_->reserve_space_for(gate_.read_backlog());
  note_tasks(1, runtime_.environment.now());
  session::StepContext step = context(*content_, room);
  step.only_finishes = !may_begin();
  step.is_paced = is_running_once() || follows_cron() || node_.every.value_or(Duration{}) > Duration{};
  worker_.address().send_uncounted([this, step] {
    Polled polled;
    while_blocking([&] { polled = run(step); });
    self_.send(std::move(polled));
  });
}

SourceActor::Polled SourceActor::run(const session::StepContext& context) {
  Polled polled;
  const TimePoint start = context.environment.now();
  session::ProcessSession step(context);
  try {
    const Source::Next next = driver_->poll(step);
    content_->flush();
    polled.transaction.outcome = step.finish();
    polled.transaction.busy = context.environment.now() - start;
    polled.next = next;
  } catch (const Stopped&) {
    step.abandon();
  } catch (const std::exception& error) {
    step.abandon();
    polled.outage = error.what();
  }
  polled.refusal = content_->take_refusal();
  return polled;
}

void SourceActor::restart_processor(const Polled& failed) {
  if (failed.refusal && !has_acknowledged_ && runtime_.sources == Sources::single_pass) {
    // The source leaves its input in place, so a new one would begin with the same input, and `--once` would never end.
    phase_ = Phase::done;
    return report_shortage(failed.outage);
  }
  content_ = runtime_.store.content_writer();
  std::unique_ptr<Processor> replacement = Setup(node_.setup).create();
  if (!replacement) throw Error("{}: its properties are no longer valid", node_.name);
  driver_ = make_source_driver(*replacement, listener_callbacks());
  processor_ = std::move(replacement);
  troubles_.clear_all();
  has_more_ = true;
  batch_limit_ = 1;
  if (failed.refusal) {
    gate_.close(*failed.refusal);
  } else if (!failed.outage.empty()) {
    back_off(failed.outage);
  }
  // The new processor acknowledges input on the strength of its state, so that state must be synced first.
  phase_ = Phase::awaiting_commit;
  submit({.on_committed = [self = self_] { self.send(Recovered{}); }});
}

void SourceActor::on(Polled polled) {
  SLUICE_ASSERT(phase_ == Phase::polling);
  if (must_defer_results()) {
    return defer_result([this, later = std::make_shared<Polled>(std::move(polled))] { on(std::move(*later)); });
  }
  note_tasks(0, std::nullopt);
  phase_ = Phase::waiting;
  if (!polled.next) {
    end_run_once();
    if (!runtime_.stop.stop_requested()) restart_processor(polled);
    return;
  }

  if (polled.refusal) gate_.close(*polled.refusal);
  const auto [when, delay] = *polled.next;
  if (when != When::committed) {
    if (!gate_.is_closed()) recover();
    batch_limit_ = std::min<std::uint64_t>(batch_limit_ * 2, runtime::max_batch.count);
  }
  const bool single_pass = runtime_.sources == Sources::single_pass;
  const bool ends_scheduled_run = when == When::next_turn || when == When::drained;
  has_sent_ = has_sent_ || !std::ranges::all_of(polled.transaction.outcome.sent, &Batch::empty);
  if (ends_scheduled_run) {
    end_run_once();
    record_scheduled_run(polled.transaction, std::exchange(has_sent_, false));
  }
  const Duration every = ends_scheduled_run && !single_pass ? until_next_scheduled_run() : Duration{};
  delay_next_run(std::max(delay, every));
  has_more_ = when != When::drained && every == Duration{};
  if (when == When::drained && single_pass) phase_ = Phase::done;
  if (when == When::woken) phase_ = Phase::listening;
  if (when == When::committed) {
    has_acknowledged_ = true;
    phase_ = Phase::awaiting_commit;
    polled.transaction.on_committed = [self = self_] { self.send(host::Committed{}); };
  }
  publish(std::move(polled.transaction), &worker_);
  is_open_ = is_enabled() && may_begin() && outputs_->room(false, 0).count > 0;
}

void SourceActor::on(Recovered) {
  phase_ = Phase::waiting;
  work();
}

}  // namespace sluice::processors
