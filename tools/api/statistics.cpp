#include <algorithm>

#include <sluice/actors/cluster/node/peers.hpp>
#include <sluice/tools/api/statistics.hpp>
#include <sluice/tools/api/troubles.hpp>
#include <sluice/tools/inspect/formatting.hpp>

namespace sluice::api {
namespace {

using inspect::load_json;
using inspect::time_json;

std::vector<cluster::Peers::Status> nodes_of(const ApiContext& context) {
  return context.peers != nullptr ? context.peers->nodes() : std::vector<cluster::Peers::Status>();
}

Json lag_json(const ConsumerLag& lag) {
  return Json::object({{"name", lag.partition ? fmt::format("{}-{}", lag.topic, *lag.partition) : lag.topic},
                       {"messages", lag.messages}});
}

Json processor_json(const ProcessorStatistics& processor, const Caller& caller) {
  Traffic total{processor.taken, {}, processor.dead_letters, processor.busy};
  Json sent = Json::object();
  for (const auto& [relationship, load] : processor.sent) {
    total.out += load;
    sent.add(relationship, load_json(load));
  }
  return Json::object({{"name", processor.name},
                       {"type", processor.type},
                       {"state", !processor.is_running      ? "stopped"
                                 : processor.outage.empty() ? "running"
                                                            : "outage"},
                       {"outage", processor.outage.empty() || !caller.sees_data() ? Json() : processor.outage},
                       {"sends_signals", processor.sends_signals},
                       {"tasks_at_work", processor.tasks_at_work},
                       {"at_work_since", time_json(processor.at_work_since)},
                       {"parked", processor.parked},
                       {"retries", processor.retries},
                       {"lags", Json::array_of(processor.lags, lag_json)},
                       {"dropped_messages", processor.dropped_messages ? Json(*processor.dropped_messages) : Json()},
                       {"sent", sent},
                       {"total", traffic_json(total)},
                       {"recent", traffic_json(processor.recent)}});
}

Json queue_json(const QueueStatistics& queue) {
  return Json::object({{"name", queue.name},
                       {"from", queue.from},
                       {"to", queue.to},
                       {"on", Json::array_of(queue.relationships, std::identity())},
                       {"queued", load_json(queue.queued)},
                       {"max_count", queue.max_count},
                       {"max_bytes", queue.max_size.bytes},
                       {"full", queue.is_full()},
                       {"received", load_json(queue.received)},
                       {"recent", traffic_json(queue.recent)}});
}

Json exchange_json(const std::vector<cluster::Peers::Status>& nodes) {
  const auto sum = [&](auto part, auto figure) {
    std::uint64_t total = 0;
    for (const cluster::Peers::Status& node : nodes) total += node.*part.*figure;
    return total;
  };
  return Json::object(
      {{"flowfiles_sent", sum(&cluster::Peers::Status::traffic, &cluster::PeerTraffic::flowfiles_sent)},
       {"flowfiles_received", sum(&cluster::Peers::Status::traffic, &cluster::PeerTraffic::flowfiles_received)},
       {"unconfirmed", sum(&cluster::Peers::Status::traffic, &cluster::PeerTraffic::unconfirmed)},
       {"messages_sent", sum(&cluster::Peers::Status::link, &wire::Links::Traffic::messages_sent)},
       {"messages_received", sum(&cluster::Peers::Status::link, &wire::Links::Traffic::messages_received)},
       {"bytes_sent", sum(&cluster::Peers::Status::link, &wire::Links::Traffic::bytes_sent)},
       {"bytes_received", sum(&cluster::Peers::Status::link, &wire::Links::Traffic::bytes_received)}});
}

}  // namespace

Json traffic_json(const Traffic& traffic) {
  return Json::object({{"in", load_json(traffic.in)},
                       {"out", load_json(traffic.out)},
                       {"dead_letters", traffic.dead_letters},
                       {"busy_seconds", seconds_json(traffic.busy)}});
}

Json statistics_json(const ApiContext& context, const Caller& caller) {
  const Statistics statistics = context.engine.statistics();
  const TimePoint now = std::chrono::system_clock::now();
  const std::vector<Bulletin> bulletins = context.engine.bulletins();
  const std::vector<cluster::Peers::Status> nodes = nodes_of(context);
  const auto self = std::ranges::find(nodes, true, &cluster::Peers::Status::is_self);
  return Json::object({{"node", self != nodes.end() ? Json(self->name) : Json()},
                       {"time", utc_text(now)},
                       {"uptime_seconds", seconds_json(now - context.started)},
                       {"version", context.deployment.running()->number},
                       {"remaining", statistics.remaining},
                       {"dead_letters", statistics.dead_letters},
                       {"commits", statistics.commits},
                       {"last_bulletin", bulletins.empty() ? 0 : bulletins.back().id},
                       {"troubles", troubles_json(troubles_of(context), caller)},
                       {"exchange", exchange_json(nodes)},
                       {"processors", Json::array_of(statistics.processors,
                                                     [&](const auto& it) { return processor_json(it, caller); })},
                       {"queues", Json::array_of(statistics.queues, queue_json)}});
}

}  // namespace sluice::api
