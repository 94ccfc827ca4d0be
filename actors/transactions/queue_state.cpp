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

bool QueueState::is_stranded() const { return !processor && name != store::transit_place(); }

void QueueStates::reload(const store::Topology& topology, const store::Store& store) {
  for (auto& [name, place] : places_) {
    place.processor.reset();
    place.connection = nullptr;
    place.count = place.bytes = 0;
  }
  const bool is_node = store::MembershipRecord::read(store).has_value();
  if (is_node) add(Kind::transit, store::transit_place().name);
  for (const Connection& connection : topology.connections) {
    if (is_node) add(Kind::outbound, connection.name).processor = connection.to;
    QueueState& place = add(Kind::connection, connection.name);
    place.processor = connection.to;
    place.connection = &connection;
    if (auto wanted = session::effective_prioritizers(connection.prioritizers); place.prioritizers != wanted)
      place.prioritizers = std::move(wanted);
    if (place.expire_after != connection.expire_after) place.expire_after = connection.expire_after;
    place.ordering = place.wanted_ordering();
  }
  for (std::size_t station = 0; station < topology.processors.size(); ++station) {
    add(Kind::inbox, topology.processors[station].name).processor = station;
    add(Kind::parked, topology.processors[station].name).processor = station;
  }
  for (const auto& [name, total] : store::read_totals(store)) {
    QueueState& place = add(name.kind, name.name);
    place.count = place.peak_count = total.load.count;
    place.bytes = total.load.bytes;
    place.ordering = total.ordering;
    if (name.kind == Kind::parked) add(Kind::inbox, name.name);
  }
}

QueueState& QueueStates::add(Kind kind, const std::string& name) {
  const QueueName key{kind, name};
  return places_.try_emplace(key, key).first->second;
}

}  // namespace sluice::transactions
