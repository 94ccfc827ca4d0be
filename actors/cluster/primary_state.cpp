#include <sluice/actors/cluster/primary_state.hpp>
#include <sluice/flows/base/encoding.hpp>

namespace sluice {

StateChanges state_changes_of(const Changes& changes) {
  StateChanges state;
  for (const auto& [key, record] : changes) state[key] = record ? std::optional(record->bytes) : std::nullopt;
  return state;
}

void take_up_state(Editor& editor, const Topology::Station& station, Term term, StateRecords& state) {
  const std::string prefix = state_prefix(station.name, station.type);
  // The cluster has this key too, which tells a state that is empty from none.
  const std::string marker = led_key(prefix);
  const auto is_its = [&](const StateRecords::value_type& entry) { return entry.first.starts_with(prefix); };
  const std::optional<Record> led = editor.store().get(marker);
  const Record now{Encoder().number(term.number).take()};

  if (!led || led->bytes != now.bytes) {
    Transaction transaction;
    Changes& changes = transaction.tables.emplace_back().changes;
    note::State first{term, std::nullopt, {{marker, ""}}};
    const bool is_known = state.contains(marker);
    editor.store().scan(prefix, {}, [&](std::string_view key, Record record) {
      if (is_known || led) {
        changes.emplace(key, std::nullopt);
      } else {
        first.changes.emplace(key, std::move(record.bytes));
      }
      return true;
    });
    for (const auto& entry : state) {
      if (is_its(entry)) changes[entry.first] = {entry.second};
    }
    changes[marker] = now;
    if (!is_known) transaction.shipments.push_back({0, std::move(first)});
    editor.commit(std::move(transaction));
  }
  std::erase_if(state, is_its);
}

void send_input_to_primary(Editor& editor, const Topology& topology, const Topology::Station& station) {
  for (const Connection& connection : topology.connections) {
    if (&topology.stations[connection.to] != &station) continue;
    Place& queue = editor.places().at(PlaceName::Kind::connection, connection.name);
    Place& outbound = editor.places().at(PlaceName::Kind::outbound, connection.name);
    editor.for_each_parcel(queue, [&](const Parcel& parcel, Transaction& transaction) {
      const Batch rest = Editor::take_unbegun(parcel, queue, transaction);
      if (!rest.empty()) transaction.relay(outbound, rest, {}, parcel.due());
    });
  }
}

}  // namespace sluice
