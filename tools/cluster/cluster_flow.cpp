#include <algorithm>

#include <sluice/tools/cluster/cluster_flow.hpp>

namespace sluice::clustering {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Each try may bring the flow to rest for a moment.
constexpr Duration first_delay = 500ms;
constexpr Duration longest_delay = 10s;

}  // namespace

std::optional<SharedFlow::Latest> read_flow(const coordination::ClusterRegistry& registry) {
  const std::optional<coordination::ClusterRegistry::StoredFlow> stored = registry.flow();
  if (!stored) return std::nullopt;
  return SharedFlow::Latest{stored->version, Version::decode(stored->bytes)};
}

void publish_flow(const coordination::ClusterRegistry& registry, std::uint64_t number, const Version& version) {
  try {
    if (registry.publish_flow(number - 1, version.encode())) return;
  } catch (const Outage& outage) {
    throw Outage("{}, so the change may have been published or not: see `sluice cluster status`", outage.what());
  }
  const SharedFlow::Latest latest = read_flow(registry).value_or(SharedFlow::Latest{});
  if (latest.number != number || latest.version.texts != version.texts)
    throw Conflict("the flow has changed meanwhile: the cluster is at version {}, not {}", latest.number, number - 1);
}

SharedFlow::Latest ClusterFlow::latest() {
  std::optional<Latest> latest = read_flow(coordination::ClusterRegistry(*seat_.session()));
  if (!latest) throw Outage("the cluster's flow has gone from ZooKeeper: restore its data");
  return *std::move(latest);
}

void ClusterFlow::publish(std::uint64_t number, const Version& version) {
  publish_flow(coordination::ClusterRegistry(*seat_.session()), number, version);
}

void ClusterFlow::note_running(const Revision& revision) {
  on_running_(revision);
  on_snapshot_change();
}

void ClusterFlow::start(Deployment& deployment) {
  thread_ = std::jthread([this, &deployment](std::stop_token stop) { follow(deployment, stop); });
}

void ClusterFlow::follow(Deployment& deployment, std::stop_token stop) {
  std::uint64_t wanted = 0;
  Duration delay{};
  Clock::time_point next_try;
  while (!stop.stop_requested()) {
    if (const std::uint64_t number = seat_.snapshot()->flow_version; std::exchange(wanted, number) != number) {
      delay = first_delay;
      next_try = {};
    }
    const std::uint64_t running = deployment.running()->number;
    if (running >= wanted) {
      troubles_.set(NodeTroubles::Cause::flow, {});
      bell_.wait(std::nullopt, stop);
    } else if (Clock::now() < next_try) {
      bell_.wait(next_try - Clock::now(), stop);
    } else {
      try {
        deployment.adopt(latest());
      } catch (const std::exception& error) {
        troubles_.set(
            NodeTroubles::Cause::flow,
            fmt::format("version {} of the flow cannot run here, and {} goes on: {}", wanted, running, error.what()));
      }
      next_try = Clock::now() + std::exchange(delay, std::min(2 * delay, longest_delay));
    }
  }
}

}  // namespace sluice::clustering
