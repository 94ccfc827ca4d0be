#include <sluice/actors/transactions/queue_state.hpp>
#include <sluice/flows/session/prioritizers.hpp>
#include <sluice/storage/store/cluster_records.hpp>

namespace sluice {

using Kind = PlaceName::Kind;

std::string Place::wanted_ordering() const {
  std::string digits;
  for (const Prioritizer prioritizer : prioritizers) digits += std::to_string(static_cast<int>(prioritizer));
  return digits;
}

bool Place::is_stranded() const { return !station && name != transit_place(); }

void Places::refit(const Topology& topology, const Store& store) {
  for (auto& [name, place] : places_) {
    place.station.reset();
    place.connection = nullptr;
    place.count = place.bytes = 0;
  }
  const bool is_node = Standing::read(store).has_value();
  if (is_node) add(Kind::transit, transit_place().name);
  for (const Connection& connection : topology.connections) {
    if (is_node) add(Kind::outbound, connection.name).station = connection.to;
    Place& place = add(Kind::connection, connection.name);
    place.station = connection.to;
    place.connection = &connection;
    if (auto wanted = deciding(connection.prioritizers); place.prioritizers != wanted)
      place.prioritizers = std::move(wanted);
    if (place.expire_after != connection.expire_after) place.expire_after = connection.expire_after;
    place.ordering = place.wanted_ordering();
  }
  for (std::size_t station = 0; station < topology.stations.size(); ++station) {
    add(Kind::inbox, topology.stations[station].name).station = station;
    add(Kind::parked, topology.stations[station].name).station = station;
  }
  for (const auto& [name, total] : read_totals(store)) {
    Place& place = add(name.kind, name.name);
    place.count = place.peak_count = total.load.count;
    place.bytes = total.load.bytes;
    place.ordering = total.ordering;
    if (name.kind == Kind::parked) add(Kind::inbox, name.name);
  }
}

Place& Places::add(Kind kind, const std::string& name) {
  const PlaceName key{kind, name};
  return places_.try_emplace(key, key).first->second;
}

}  // namespace sluice
