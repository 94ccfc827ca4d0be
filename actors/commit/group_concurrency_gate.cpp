#include <algorithm>

#include <sluice/actors/commit/group_concurrency_gate.hpp>

namespace sluice::commit {
namespace {

using Admission = ExclusiveGroup::Admission;

bool hold_any(const std::vector<const transactions::QueueState*>& queues) {
  return std::ranges::any_of(queues, [](const transactions::QueueState* queue) { return queue->count > 0; });
}

}  // namespace

GroupConcurrencyGate::GroupConcurrencyGate(const Flow& flow, const transactions::QueueStates& queues,
                                           std::function<void(std::size_t)> on_permit)
    : on_permit_(std::move(on_permit)) {
  std::vector<std::vector<const transactions::QueueState*>> queues_of(flow.nodes.size());
  for (const auto& [name, queue] : queues.all()) {
    if (queue.processor) queues_of[*queue.processor].push_back(&queue);
  }

  for (const ExclusiveGroup& definition : flow.exclusive_groups) {
    Group& group = groups_.emplace_back();
    group.definition = &definition;
    for (const std::size_t node : definition.members) {
      const bool is_input = std::ranges::count(definition.inputs, node) > 0;
      const bool is_held_output = definition.releases_together && std::ranges::count(definition.outputs, node) > 0;
      if (!is_input && !is_held_output) {
        group.inside.insert(group.inside.end(), queues_of[node].begin(), queues_of[node].end());
      } else if (!flow.nodes[node].disabled) {
        Port& port = (is_input ? group.inputs : group.outputs).emplace_back();
        port.node = node;
        port.queues = queues_of[node];
      }
    }
  }
}

std::atomic<bool>* GroupConcurrencyGate::permit_of(std::size_t node) {
  for (Group& group : groups_) {
    for (std::deque<Port>* ports : {&group.inputs, &group.outputs}) {
      const auto port = std::ranges::find(*ports, node, &Port::node);
      if (port != ports->end()) return &port->permit;
    }
  }
  return nullptr;
}

bool GroupConcurrencyGate::takes_one_flowfile(std::size_t node) const {
  return std::ranges::any_of(groups_, [&](const Group& group) {
    return group.definition->admission == Admission::one_flowfile &&
           std::ranges::count(group.definition->inputs, node) > 0;
  });
}

void GroupConcurrencyGate::update(std::optional<std::size_t> node) {
  for (Group& group : groups_) update(group, node);
}

void GroupConcurrencyGate::issue(Port& port) {
  port.is_issued = true;
  port.permit = true;
  on_permit_(port.node);
}

void GroupConcurrencyGate::update(Group& group, std::optional<std::size_t> node) {
  const auto has_work = [](const Port& port) { return hold_any(port.queues); };
  for (std::deque<Port>* ports : {&group.inputs, &group.outputs}) {
    for (Port& port : *ports) {
      // A port whose flowfiles have expired meanwhile would keep its permit for ever.
      if (port.node != node && has_work(port)) continue;
      port.is_issued = false;
      port.permit = false;
    }
  }
  if (std::ranges::any_of(group.inputs, &Port::is_issued)) return;

  const bool is_drained = !hold_any(group.inside);
  if (group.is_filling || (is_drained && std::ranges::none_of(group.outputs, has_work))) {
    for (std::size_t tried = 0; tried < group.inputs.size(); ++tried) {
      Port& port = group.inputs[group.next_input++ % group.inputs.size()];
      if (!has_work(port)) continue;
      group.is_filling = group.definition->admission == Admission::one_batch;
      return issue(port);
    }
    group.is_filling = false;
  }

  for (Port& port : group.outputs) {
    if (is_drained && !port.is_issued && has_work(port)) issue(port);
  }
}

}  // namespace sluice::commit
