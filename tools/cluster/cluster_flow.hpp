#pragma once

// The cluster's versioned flow in ZooKeeper: reading it, publishing a new version, and following it on a running node.

#include <functional>
#include <optional>
#include <thread>

#include <sluice/actors/cluster/coordination/member_session.hpp>
#include <sluice/actors/cluster/node/node_troubles.hpp>
#include <sluice/tools/operate/deployment.hpp>

namespace sluice::cluster_tools {

/// Nothing if the cluster has no flow yet.
std::optional<operate::SharedFlow::Latest> read_flow(const coordination::ClusterRegistry& registry);

/// As SharedFlow::publish().
void publish_flow(const coordination::ClusterRegistry& registry, std::uint64_t number, const operate::Version& version);

/// The cluster's flow, for a member.
class ClusterFlow : public operate::SharedFlow {
 public:
  /// `on_running` is told of each revision that this node starts to run. The other arguments must outlive it.
  ClusterFlow(coordination::MemberSession& session, cluster::NodeTroubles& troubles,
              std::function<void(const operate::Revision&)> on_running)
      : session_(session), troubles_(troubles), on_running_(std::move(on_running)) {}

  /// Between these, it has the deployment adopt each later version, and tries again while that fails.
  void start(operate::Deployment& deployment);
  void stop() { thread_ = {}; }

  /// Call it when the session's snapshot may have changed.
  void on_snapshot_change() { wakeup_.set(); }

  std::string identity() const override { return session_.snapshot()->member_list.cluster; }
  Latest latest() override;
  void publish(std::uint64_t number, const operate::Version& version) override;
  void note_running(const operate::Revision& revision) override;

 private:
  void follow(operate::Deployment& deployment, std::stop_token stop);

  coordination::MemberSession& session_;
  cluster::NodeTroubles& troubles_;
  const std::function<void(const operate::Revision&)> on_running_;
  coordination::AutoResetEvent wakeup_;
  std::jthread thread_;
};

}  // namespace sluice::cluster_tools
