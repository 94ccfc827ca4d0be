#include <algorithm>

#include <sluice/tools/cluster/cluster_flow.hpp>

namespace sluice::cluster_tools {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Each attempt may pause the flow for a moment.
constexpr Duration first_delay = 500ms;
constexpr Duration longest_delay = 10s;

}  // namespace

std::optional<operate::SharedFlow::Latest> read_flow(const coordination::ClusterRegistry& registry) {
  const std::optional<coordination::ClusterRegistry::StoredFlow> stored = registry.flow();
  if (!stored) return std::nullopt;
  return operate::SharedFlow::Latest{stored->version, operate::Version::decode(stored->bytes)};
}

void publish_flow(const coordination::ClusterRegistry& registry, std::uint64_t number,
                  const operate::Version& version) {
  try {
    if (registry.publish_flow(number - 1, version.encode())) return;
  } catch (const Outage& outage) {
    throw Outage("{}, so the change may have been published or not: see `sluice cluster status`", outage.what());
  }
  const operate::SharedFlow::Latest latest = read_flow(registry).value_or(operate::SharedFlow::Latest{});
  if (latest.number != number || latest.version.texts != version.texts)
    throw operate::Conflict("the flow has changed meanwhile: the cluster is at version {}, not {}", latest.number,
                            number - 1);
}

operate::SharedFlow::Latest ClusterFlow::latest() {
  std::optional<Latest> latest = read_flow(coordination::ClusterRegistry(*session_.session()));
  if (!latest) throw Outage("the cluster's flow has gone from ZooKeeper: restore its data");
  return *std::move(latest);
}

void ClusterFlow::publish(std::uint64_t number, const operate::Version& version) {
  publish_flow(coordination::ClusterRegistry(*session_.session()), number, version);
}

void ClusterFlow::note_running(const operate::Revision& revision) {
  on_running_(revision);
  on_snapshot_change();
}

void ClusterFlow::start(operate::Deployment& deployment) {
  thread_ = std::jthread([this, &deployment](std::stop_token stop) { follow(deployment, stop); });
}

void ClusterFlow::follow(operate::Deployment& deployment, std::stop_token stop) {
  std::uint64_t wanted = 0;
  Duration delay{};
  Clock::time_point next_try;
  while (!stop.stop_requested()) {
    if (const std::uint64_t number = session_.snapshot()->flow_version; std::exchange(wanted, number) != number) {
      delay = first_delay;
      next_try = {};
    }
    const std::uint64_t running = deployment.running()->number;
    if (running >= wanted) {
      troubles_.set(cluster::NodeTroubles::Cause::flow, {});
      wakeup_.wait(std::nullopt, stop);
    } else if (Clock::now() < next_try) {
      wakeup_.wait(next_try - Clock::now(), stop);
    } else {
      try {
        deployment.adopt(latest());
      } catch (const std::exception& error) {
        troubles_.set(
            cluster::NodeTroubles::Cause::flow,
            fmt::format("version {} of the flow cannot run here, and {} goes on: {}", wanted, running, error.what()));
      }
      next_try = Clock::now() + std::exchange(delay, std::min(2 * delay, longest_delay));
    }
  }
}

}  // namespace sluice::cluster_tools
