#include <sluice/actors/commit/committer.hpp>
#include <sluice/actors/runtime/runtime.hpp>
#include <sluice/actors/signals/signal_store.hpp>

namespace sluice::runtime {

transactions::QueueState& Runtime::producer_queue_of(std::size_t connection) const {
  return queues.at(is_balanced[connection] ? QueueName::Kind::outbound : QueueName::Kind::connection,
                   flow.connections[connection].name);
}

session::StepContext Runtime::with_cluster_identity(session::StepContext context) const {
  if (membership == nullptr) return context;
  context.term = membership->term();
  context.member = membership_record->self;
  return context;
}

void Runtime::submit(transactions::Transaction transaction, bool uses_signals) const {
  if (uses_signals || counts_descendants) {
    signal_store.send(std::move(transaction));
  } else {
    committer.send(std::move(transaction));
  }
}

}  // namespace sluice::runtime
