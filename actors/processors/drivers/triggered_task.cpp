#include <algorithm>
#include <limits>
#include <utility>

#include <sluice/actors/processors/drivers/lease_offer.hpp>
#include <sluice/actors/processors/drivers/triggered_task.hpp>
#include <sluice/actors/processors/retry_rules.hpp>
#include <sluice/flows/base/exception_message.hpp>
#include <sluice/flows/base/interruption.hpp>
#include <sluice/flows/session/batch_selection.hpp>
#include <sluice/flows/session/trigger_session.hpp>

namespace sluice::processors {
namespace {

using session::TriggerSession;

constexpr Duration first_idle_pause = std::chrono::milliseconds(10);
constexpr Duration longest_idle_pause = std::chrono::seconds(1);
constexpr Duration yield_pause = std::chrono::seconds(1);

constexpr std::uint64_t runs_until_trouble = 3;
constexpr Duration time_until_trouble = std::chrono::seconds(10);

/// Calls the processor. Returns nothing if all went well, the empty text after a stop, and otherwise the outage.
template <class Call>
std::optional<std::string> outage_of(const Call& call) {
  try {
    call();
    return std::nullopt;
  } catch (const Stopped&) {
    return "";
  } catch (const Interrupted&) {
    return "";
  } catch (...) {
    return message_in_flight();
  }
}

}  // namespace

Duration pause_after_idle_runs(std::uint64_t runs) {
  return exponential_backoff(first_idle_pause, runs, longest_idle_pause);
}

bool TriggeredTask::Stall::is_long(TimePoint now) const {
  return runs >= runs_until_trouble && std::min<Duration>(now - since, paused) >= time_until_trouble;
}

class TriggeredTask::Run {
 public:
  Run(TriggeredTask& task, transactions::QueueState& queue, std::vector<store::QueueEntry>& entries,
      const Lease::RunOptions& options)
      : task_(task),
        queue_(queue),
        entries_(entries),
        options_(options),
        start_(now()),
        step_(options.context),
        inputs_(task.next_id_, task.held_),
        offer_(entries, inputs_) {}

  RunResult finish() {
    const bool is_timed = entries_.empty() && !options_.follows_sync;
    if (!entries_.empty() && !options_.follows_sync) make_offer();
    task_.next_id_ += inputs_.offered().size();
    const bool triggers_without_input = is_timed && task_.processor_.triggers_when_empty();
    const bool is_triggered = triggers_without_input || (!inputs_.offered().empty() && !options_.isolates_first);

    TriggerSession session(step_, inputs_, session_options(is_triggered, triggers_without_input));
    if (options_.isolates_first && !inputs_.offered().empty()) {
      session.take(inputs_.first(), {.kind = Destination::Kind::requeued});
      session.commit();
    }
    std::optional<std::string> outage;
    if (is_triggered || options_.follows_sync || (is_timed && task_.holds_anything())) {
      outage = outage_of([&] { task_.task_->trigger(session, step_); });
      if (outage) options_.context.content.discard();
      std::optional<std::string> failure = outage_of([&] {
        options_.context.content.flush();
        task_.task_->finish(step_);
      });
      if (failure) return abandon(*std::move(failure));
    }

    TriggerSession::Result done = session.finish(result_.transaction.outcome);
    if (!outage && !done.outage.empty()) outage = done.outage;
    result_.outage = outage.value_or("");
    result_.is_inconclusive = !is_triggered;
    result_.awaits_sync = done.awaits_sync;
    record(done);
    if (done.has_progressed || (!outage && is_triggered && !triggers_without_input)) note_progress(done);
    if (done.has_yielded && !outage) result_.paused_until = now() + yield_pause;
    report(std::move(done));
    return std::move(result_);
  }

 private:
  TimePoint now() const { return options_.context.environment.now(); }

  void make_offer() {
    const store::QueueEntry& first = entries_.front();
    if (first.notice) return offer_.skip(1);
    // A processor of another type has left these under the same name.
    if (!first.relationship.empty())
      return offer_.skip(step_.forward(first.rest().groups().front(), first.relationship));

    LeaseOffer::Limits limits{.offer = task_.processor_.offer_limits(),
                              .isolates_faults = !task_.stall_.ignores_isolated};
    limits.offer.count = options_.isolates_first ? 1 : std::min(limits.offer.count, options_.limit);
    if (queue_.expire_after) limits.expired_until = start_ - *queue_.expire_after;
    offer_.make(limits);
  }

  TriggerSession::Options session_options(bool is_triggered, bool triggers_without_input) const {
    const std::uint32_t max_triggers = options_.context.is_paced ? 1 : std::numeric_limits<std::uint32_t>::max();
    return {.is_drained = options_.is_last && (entries_.empty() || offer_.covers_lease()),
            .max_triggers = is_triggered ? max_triggers : 0,
            .triggers_without_input = triggers_without_input,
            .follows_sync = options_.follows_sync,
            .may_hold = options_.context.state != nullptr,
            .retried = options_.retried,
            .max_retries = options_.retry.attempts,
            .max_faults = max_faults};
  }

  RunResult abandon(std::string outage) {
    step_.abandon();
    task_.task_->abandon();
    task_.report_.has_lost_held = !std::exchange(task_.held_, {}).empty();
    task_.content_hold_.reset();
    return {.outage = std::move(outage), .is_inconclusive = true};
  }

  Duration pause_of(const TriggerSession::Return& back) const {
    switch (back.cause) {
      case TriggerSession::Return::Cause::retry:
        return exponential_backoff(options_.retry.backoff, back.tries.retries, options_.retry.max_backoff);
      case TriggerSession::Return::Cause::fault:
        return pause_after_fault(back.tries.faults);
      case TriggerSession::Return::Cause::penalty:
        return options_.penalty;
      case TriggerSession::Return::Cause::requeue:
        return pause_after_idle_runs(task_.stall_.runs);
      case TriggerSession::Return::Cause::release:
        break;
    }
    return {};
  }

  void put_back(const std::vector<TriggerSession::Return>& returns) {
    using Cause = TriggerSession::Return::Cause;
    PutBackList to_queue;
    PutBackList to_inbox;
    for (const TriggerSession::Return& back : returns) {
      const store::QueueEntry pattern{.retries = back.tries.retries + (back.cause == Cause::retry ? 1 : 0),
                                      .faults = back.tries.faults + (back.cause == Cause::fault ? 1 : 0)};
      (back.goes_to_inbox ? to_inbox : to_queue).add(Batch(back.flowfile), pattern, pause_of(back));
    }
    transactions::Transaction& transaction = result_.transaction;
    to_inbox.deliver(transaction, *task_.inbox_, now());
    for (transactions::Delivery& delivery : transaction.deliveries)
      delivery.is_relayed = std::exchange(delivery.is_retry, false);
    to_queue.deliver(transaction, queue_, now());
  }

  void hold_content(bool is_needed) {
    if (is_needed) {
      task_.content_hold_ = options_.context.content.hold();
    } else if (task_.content_hold_) {
      result_.transaction.outcome.after_commit.emplace_back([hold = std::move(task_.content_hold_)] {});
    }
  }

  void record(const TriggerSession::Result& done) {
    transactions::Transaction& transaction = result_.transaction;
    transaction.busy = result_.cost.time = now() - start_;
    put_back(done.returns);
    if (!offer_.expired().empty()) {
      transaction.drops.push_back(
          {transactions::Drop::Kind::expired, std::string(options_.context.processor), "expired", offer_.expired()});
    }
    offer_.record(queue_, transaction);
    if (done.holds_content) hold_content(*done.holds_content);

    for (std::size_t index = 0; index < done.penalized.size(); ++index) {
      const std::vector<bool>& marks = done.penalized[index];
      if (marks.empty()) continue;
      const auto is_marked = [&](std::size_t position) { return position < marks.size() && marks[position]; };
      const Batch& sent = transaction.outcome.sent[index];
      result_.partly_penalized.push_back(
          {index, session::select_from(sent, is_marked), session::select_from(sent, std::not_fn(is_marked))});
    }

    if (!done.retried_again.empty()) {
      step_.report_trouble(Lease::retry_subject,
                           fmt::format("flowfiles keep going to '{}', and wait to be tried again", done.retried_again));
    } else if (done.has_ended_retry) {
      step_.clear_trouble(Lease::retry_subject);
    }
  }

  void note_progress(const TriggerSession::Result& done) {
    Stall& stall = task_.report_.stall.emplace();
    if (done.has_progressed) return step_.clear_trouble(Lease::stall_subject);

    // Flowfiles that were put back pause by themselves, and those behind them can go on meanwhile.
    const bool has_put_back = !done.returns.empty();
    const Stall& before = task_.stall_;
    const Duration pause = done.has_yielded ? yield_pause
                           : has_put_back   ? pause_of(done.returns.front())
                                            : pause_after_idle_runs(before.runs);
    if (!has_put_back) result_.paused_until = now() + pause;
    stall = {.runs = before.runs + 1,
             .since = before.runs == 0 ? start_ : before.since,
             .paused = before.paused + pause,
             .ignores_isolated = !has_put_back && (offer_.is_cut_by_fault() || before.ignores_isolated)};
    if (!stall.is_long(now())) return;

    const char* cause = has_put_back ? "it keeps putting its flowfiles back into their queue, and sends none on"
                                     : "it runs, but takes none of the flowfiles that wait for it";
    step_.report_trouble(Lease::stall_subject, cause, cause);
    if (has_put_back && options_.context.single_pass) queue_.is_given_up = task_.inbox_->is_given_up = true;
  }

  void report(TriggerSession::Result done) {
    Report& report = task_.report_;
    // A single pass would never end if flowfiles that come from no input were a reason to go on.
    const bool has_sent = !std::ranges::all_of(result_.transaction.outcome.sent, &Batch::empty);
    report.was_busy = done.has_progressed || (has_sent && !options_.context.single_pass);
    report.was_paced = options_.context.is_paced;
    report.held = std::move(done.held);
    report.counters = std::move(done.counters);
  }

  TriggeredTask& task_;
  transactions::QueueState& queue_;
  std::vector<store::QueueEntry>& entries_;
  const Lease::RunOptions& options_;
  const TimePoint start_;
  session::ProcessSession step_;
  session::TriggerInputs inputs_;
  LeaseOffer offer_;
  RunResult result_;
};

void TriggeredTask::prepare(const Stall& stall, transactions::QueueState& inbox) {
  stall_ = stall;
  inbox_ = &inbox;
  has_run_ = true;
}

std::function<void()> TriggeredTask::stop() {
  if (!std::exchange(has_run_, false)) return nullptr;
  stopped_ = std::exchange(task_, processor_.make_task(number_));
  held_.clear();
  content_hold_.reset();
  return [this] { stopped_.reset(); };
}

RunResult TriggeredTask::run(transactions::QueueState& queue, std::vector<store::QueueEntry>& entries,
                             const Lease::RunOptions& options) {
  return Run(*this, queue, entries, options).finish();
}

}  // namespace sluice::processors
