#include <algorithm>

#include <sluice/actors/commit/group_concurrency_gate.hpp>

namespace sluice::commit {
namespace {

using Admission = ExclusiveGroup::Admission;

bool hold_any(const std::vector<const transactions::QueueState*>& places) {
  return std::ranges::any_of(places, [](const transactions::QueueState* place) { return place->count > 0; });
}

}  // namespace

GroupConcurrencyGate::GroupConcurrencyGate(const Flow& flow, const transactions::QueueStates& places,
                                           std::function<void(std::size_t)> on_open)
    : on_open_(std::move(on_open)) {
  std::vector<std::vector<const transactions::QueueState*>> places_of(flow.nodes.size());
  for (const auto& [name, place] : places.all()) {
    if (place.processor) places_of[*place.processor].push_back(&place);
  }

  for (const ExclusiveGroup& enclosure : flow.exclusive_groups) {
    Yard& yard = yards_.emplace_back();
    yard.enclosure = &enclosure;
    for (const std::size_t node : enclosure.members) {
      const bool is_input = std::ranges::count(enclosure.inputs, node) > 0;
      const bool is_held_output = enclosure.releases_together && std::ranges::count(enclosure.outputs, node) > 0;
      if (!is_input && !is_held_output) {
        yard.inside.insert(yard.inside.end(), places_of[node].begin(), places_of[node].end());
      } else if (!flow.nodes[node].disabled) {
        Port& port = (is_input ? yard.inputs : yard.outputs).emplace_back();
        port.node = node;
        port.queues = places_of[node];
      }
    }
  }
}

std::atomic<bool>* GroupConcurrencyGate::permit_of(std::size_t node) {
  for (Yard& yard : yards_) {
    for (std::deque<Port>* ports : {&yard.inputs, &yard.outputs}) {
      const auto port = std::ranges::find(*ports, node, &Port::node);
      if (port != ports->end()) return &port->pass;
    }
  }
  return nullptr;
}

bool GroupConcurrencyGate::takes_one_flowfile(std::size_t node) const {
  return std::ranges::any_of(yards_, [&](const Yard& yard) {
    return yard.enclosure->admission == Admission::one_flowfile && std::ranges::count(yard.enclosure->inputs, node) > 0;
  });
}

void GroupConcurrencyGate::update(std::optional<std::size_t> node) {
  for (Yard& yard : yards_) update(yard, node);
}

void GroupConcurrencyGate::issue(Port& port) {
  port.is_issued = true;
  port.pass = true;
  on_open_(port.node);
}

void GroupConcurrencyGate::update(Yard& yard, std::optional<std::size_t> node) {
  const auto has_work = [](const Port& port) { return hold_any(port.queues); };
  for (std::deque<Port>* ports : {&yard.inputs, &yard.outputs}) {
    for (Port& port : *ports) {
      // A port whose flowfiles have expired meanwhile would keep its pass for ever.
      if (port.node != node && has_work(port)) continue;
      port.is_issued = false;
      port.pass = false;
    }
  }
  if (std::ranges::any_of(yard.inputs, &Port::is_issued)) return;

  const bool is_quiet = !hold_any(yard.inside);
  if (yard.is_filling || (is_quiet && std::ranges::none_of(yard.outputs, has_work))) {
    for (std::size_t tried = 0; tried < yard.inputs.size(); ++tried) {
      Port& port = yard.inputs[yard.next_input++ % yard.inputs.size()];
      if (!has_work(port)) continue;
      yard.is_filling = yard.enclosure->admission == Admission::one_batch;
      return issue(port);
    }
    yard.is_filling = false;
  }

  for (Port& port : yard.outputs) {
    if (is_quiet && !port.is_issued && has_work(port)) issue(port);
  }
}

}  // namespace sluice::commit
