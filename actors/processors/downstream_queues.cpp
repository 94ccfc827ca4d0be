#include <algorithm>
#include <set>

#include <sluice/actors/processors/downstream_queues.hpp>

namespace sluice::processors {
namespace {

template <class Visit>
void for_each_connection(const Node& node, Visit visit) {
  for (const Route& route : node.routes) {
    for (const std::size_t connection : route.connections) visit(route, connection);
  }
}

bool has(const std::vector<std::size_t>& nodes, std::size_t node) { return std::ranges::count(nodes, node) > 0; }

/// The nodes downstream of `start`. That is among them only if it is in a cycle.
std::set<std::size_t> nodes_after(const Flow& flow, std::size_t start) {
  std::set<std::size_t> reached;
  for (std::vector<std::size_t> open{start}; !open.empty();) {
    const Node& node = flow.nodes[open.back()];
    open.pop_back();
    for_each_connection(node, [&](const Route&, std::size_t connection) {
      if (reached.insert(flow.connections[connection].to).second) open.push_back(flow.connections[connection].to);
    });
  }
  return reached;
}

/// The ranks of the cycles in which flowfiles go round until a signal, a cache entry or a file comes.
std::set<std::size_t> waiting_cycles(const runtime::Runtime& runtime) {
  std::set<std::size_t> ranks;
  for (std::size_t node = 0; node < runtime.flow.nodes.size(); ++node) {
    for_each_connection(runtime.flow.nodes[node], [&](const Route& route, std::size_t connection) {
      const bool waits = runtime.flow.nodes[node].spec_of(route).may_poll ||
                         (route.relationship == "wait" && runtime.topology.processors[node].wait);
      if (waits && runtime.shape.share_a_cycle(node, runtime.flow.connections[connection].to)) {
        ranks.insert(runtime.shape.rank(node));
      }
    });
  }
  return ranks;
}

}  // namespace

Backlog when_idle(Backlog backlog) {
  backlog.bytes = std::max(backlog.bytes / 4, backlog.flowfile_bytes);
  return backlog;
}

std::uint64_t mean_bytes(const Load& load) { return load.bytes / std::max<std::uint64_t>(load.count, 1); }

DownstreamQueues::DownstreamQueues(const runtime::Runtime& runtime, std::size_t node) {
  const Flow& flow = runtime.flow;
  const std::set<std::size_t> after = nodes_after(flow, node);
  const std::set<std::size_t> waiting = waiting_cycles(runtime);
  const auto add = [&](const transactions::QueueState& state, std::size_t consumer) {
    bool is_at_port = false;
    for (const ExclusiveGroup& group : flow.exclusive_groups) {
      if (!has(group.inputs, consumer) && !(group.releases_together && has(group.outputs, consumer))) continue;
      if (has(group.members, node)) return;
      is_at_port = true;
    }
    queues_.push_back({&state, runtime.shape.share_a_cycle(node, consumer), is_at_port});
  };

  for (const std::size_t consumer : after) {
    add(runtime.queues.at(QueueName::Kind::inbox, flow.nodes[consumer].name), consumer);
    const auto leads_on = [](const Route& route) { return !route.connections.empty(); };
    may_grow_ = may_grow_ || !runtime.topology.processors[consumer].is_sink ||
                std::ranges::any_of(flow.nodes[consumer].routes, leads_on);
  }
  for (std::size_t index = 0; index < flow.connections.size(); ++index) {
    const Connection& connection = flow.connections[index];
    const bool is_in_a_cycle = runtime.shape.share_a_cycle(connection.from, connection.to);
    const bool enters_own_cycle = !is_in_a_cycle && runtime.shape.share_a_cycle(node, connection.to);
    const bool waits = is_in_a_cycle && waiting.contains(runtime.shape.rank(connection.to));
    if (!after.contains(connection.to) || enters_own_cycle || waits) continue;
    add(runtime.queues.at(QueueName::Kind::connection, connection.name), connection.to);
    if (runtime.is_balanced[index]) add(runtime.producer_queue_of(index), connection.to);
  }
}

template <class Counts>
Backlog DownstreamQueues::sum(Counts counts) const {
  Backlog backlog{.may_grow = may_grow_};
  for (const Queue& queue : queues_) {
    const Load load = queue.state->load();
    if (!counts(queue, load)) continue;
    backlog.bytes += load.bytes;
    backlog.flowfile_bytes = std::max(backlog.flowfile_bytes, mean_bytes(load));
  }
  return backlog;
}

Backlog DownstreamQueues::backlog() const {
  return sum([](const Queue& queue, const Load&) { return !(queue.is_in_cycle && queue.is_at_port); });
}

Backlog DownstreamQueues::backlog_in_cycle(const transactions::QueueState& input) const {
  const std::uint64_t own = mean_bytes(input.load());
  return sum([&](const Queue& queue, const Load& load) {
    return !queue.is_in_cycle || (queue.state != &input && !queue.is_at_port && mean_bytes(load) > own);
  });
}

}  // namespace sluice::processors
