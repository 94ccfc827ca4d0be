// The part of ProcessorActor that prepares a run, and passes its result to the committer.

#include <algorithm>
#include <utility>

#include <spdlog/logger.h>

#include <sluice/actors/processors/processor_actor.hpp>
#include <sluice/flows/base/exception_message.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/redactor.hpp>

namespace sluice::processors {
namespace {

/// A longer run would keep its output from the next processor, and its thread from the other actors.
constexpr Duration time_slice = std::chrono::milliseconds(50);

}  // namespace

session::StepContext ProcessorActor::context(ContentWriter& content, const Load& room) {
  return runtime_.with_cluster_identity({.processor = node_.name,
                                         .relationships = node_.setup.relationships(),
                                         .environment = runtime_.environment,
                                         .content = content,
                                         .state = profile_.keeps_state ? &state_ : nullptr,
                                         .logger = *logger_,
                                         .stop = stop_.get_token(),
                                         .room = room,
                                         .memory_bytes = runtime_.budget.batch_bytes,
                                         .time_slice = time_slice,
                                         .single_pass = runtime_.sources == Sources::single_pass,
                                         .follows_splits = runtime_.follows_splits[index_],
                                         .executor = runtime_.executor.if_any(),
                                         .troubles = &troubles_,
                                         .input_metrics = input_metrics_,
                                         .redactor = runtime_.flow.redactor});
}

void ProcessorActor::while_blocking(const std::function<void()>& call, bool needs_permit) {
  if (needs_permit) runtime_.blocking_tasks.acquire();
  ++blocking_calls_;
  const auto end_call = [needs_permit](ProcessorActor* it) {
    --it->blocking_calls_;
    if (needs_permit) it->runtime_.blocking_tasks.release();
  };
  const std::unique_ptr<ProcessorActor, decltype(end_call)> release(this, end_call);
  call();
}

/// Holds back the flowfiles whose signals another node owns, until that node has the updates. See SignalRouter.
void ProcessorActor::withhold(transactions::Transaction& transaction) const {
  std::vector<Batch>& sent = transaction.outcome.sent;
  for (std::size_t relationship = 0; relationship < sent.size(); ++relationship) {
    Batch local;
    for (const Siblings& group : sent[relationship].groups()) {
      const bool is_local = runtime_.membership_record->owns_signals_of(group.traits->term);
      if (!is_local) transaction.cluster.withheld.resize(sent.size());
      (is_local ? local : transaction.cluster.withheld[relationship]).append(group);
    }
    sent[relationship] = std::move(local);
  }
}

void ProcessorActor::publish(transactions::Transaction transaction, const host::Worker* worker) {
  if (complete(transaction, worker)) submit(std::move(transaction));
}

bool ProcessorActor::complete(transactions::Transaction& transaction, const host::Worker* worker,
                              std::span<const PartlyPenalized> partly_penalized) {
  if (runtime_.membership_record && !transaction.outcome.signal_updates.empty()) withhold(transaction);
  outputs_->dispatch(transaction, partly_penalized);
  if (!transaction.outcome.after_commit.empty()) {
    if (worker == nullptr)
      throw Error("{}: only a source, or a processor with an outside_access(), may act after the commit", node_.name);
    transaction.on_committed = [this, worker, redactor = runtime_.flow.redactor,
                                actions = std::move(transaction.outcome.after_commit),
                                then = std::move(transaction.on_committed)]() mutable {
      worker->address().send([this, redactor = std::move(redactor), actions = std::move(actions)] {
        for (const auto& action : actions) {
          try {
            action();
          } catch (...) {
            const std::string message = message_in_flight();
            logger_->warn("{}: {}", node_.name, printable(redactor ? redactor->message(message) : message));
          }
        }
      });
      if (then) then();
    };
  }
  if (profile_.keeps_state) {
    add_state_changes(transaction,
                      profile_.shares_state ? runtime_.shared_state.take_changes() : own_state_.take_changes());
  }
  const session::Outcome& outcome = transaction.outcome;
  if (transaction.progress.empty() && std::ranges::all_of(outcome.sent, &Batch::empty) && outcome.failures.empty() &&
      outcome.origins.empty() && outcome.signal_updates.empty() && transaction.tables.empty() &&
      !transaction.on_committed) {
    runtime_.metrics.count_work(index_, transaction.busy);
    self_.send(Wake{});
    return false;
  }
  transaction.node = index_;
  return true;
}

void ProcessorActor::add_state_changes(transactions::Transaction& transaction, store::StagedChanges staged) const {
  if (!staged.committed) return;
  if (led_term_.number != 0)
    transaction.cluster.primary_state = {led_term_, std::nullopt, transactions::state_changes_of(staged.changes)};
  transaction.tables.push_back(std::move(staged));
}

void ProcessorActor::submit(transactions::Transaction transaction) {
  transaction.on_accepted = [self = self_] { self.send(host::Accepted{}); };
  ++unaccepted_;
  runtime_.submit(std::move(transaction), profile_.uses_signals);
}

}  // namespace sluice::processors
