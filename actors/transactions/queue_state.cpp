#include <sluice/actors/transactions/queue_state.hpp>
#include <sluice/flows/session/prioritizers.hpp>
#include <sluice/storage/store/cluster_records.hpp>

namespace sluice::transactions {

using Kind = QueueName::Kind;

std::string QueueState::wanted_ordering() const {
  std::string digits;
  for (const Prioritizer prioritizer : prioritizers) digits += std::to_string(static_cast<int>(prioritizer));
  return digits;
}

bool QueueState::is_stranded() const { return !processor && name != store::transit_queue(); }

void QueueStates::reload(const store::Topology& topology, const store::Store& store) {
  for (auto& [name, queue] : queues_) {
    queue.processor.reset();
    queue.connection = nullptr;
    queue.count = queue.bytes = 0;
  }
  const bool is_cluster_node = store::MembershipRecord::read(store).has_value();
  if (is_cluster_node) add(Kind::transit, store::transit_queue().name);
  for (const Connection& connection : topology.connections) {
    if (is_cluster_node) add(Kind::outbound, connection.name).processor = connection.to;
    QueueState& queue = add(Kind::connection, connection.name);
    queue.processor = connection.to;
    queue.connection = &connection;
    if (auto wanted = session::effective_prioritizers(connection.prioritizers); queue.prioritizers != wanted)
      queue.prioritizers = std::move(wanted);
    if (queue.expire_after != connection.expire_after) queue.expire_after = connection.expire_after;
    queue.ordering = queue.wanted_ordering();
  }
  for (std::size_t node = 0; node < topology.processors.size(); ++node) {
    add(Kind::inbox, topology.processors[node].name).processor = node;
    add(Kind::parked, topology.processors[node].name).processor = node;
  }
  for (const auto& [name, total] : store::read_totals(store)) {
    QueueState& queue = add(name.kind, name.name);
    queue.count = queue.peak_count = total.load.count;
    queue.bytes = total.load.bytes;
    queue.ordering = total.ordering;
    if (name.kind == Kind::parked) add(Kind::inbox, name.name);
  }
}

QueueState& QueueStates::add(Kind kind, const std::string& name) {
  const QueueName key{kind, name};
  return queues_.try_emplace(key, key).first->second;
}

}  // namespace sluice::transactions
