#pragma once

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
  /// `on_running` is told of each revision that this node goes on to. The others must outlive it.
  ClusterFlow(coordination::MemberSession& seat, cluster::NodeTroubles& troubles,
              std::function<void(const operate::Revision&)> on_running)
      : seat_(seat), troubles_(troubles), on_running_(std::move(on_running)) {}

  /// Between these, it has the deployment adopt each later version, and tries again while that fails.
  void start(operate::Deployment& deployment);
  void stop() { thread_ = {}; }

  /// The survey may have changed.
  void on_snapshot_change() { bell_.set(); }

  std::string identity() const override { return seat_.snapshot()->member_list.cluster; }
  Latest latest() override;
  void publish(std::uint64_t number, const operate::Version& version) override;
  void note_running(const operate::Revision& revision) override;

 private:
  void follow(operate::Deployment& deployment, std::stop_token stop);

  coordination::MemberSession& seat_;
  cluster::NodeTroubles& troubles_;
  const std::function<void(const operate::Revision&)> on_running_;
  coordination::AutoResetEvent bell_;
  std::jthread thread_;
};

}  // namespace sluice::cluster_tools
