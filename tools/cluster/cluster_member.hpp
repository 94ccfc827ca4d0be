#pragma once

// Joins the parts of a real cluster into one node: the ZooKeeper session, the links with their heartbeats, and the
// engine. The simulation has a ClusterLink of its own instead.

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>

#include <sluice/actors/cluster/coordination/member_session.hpp>
#include <sluice/actors/cluster/coordination/state_writer.hpp>
#include <sluice/actors/cluster/node/heartbeat_mesh.hpp>
#include <sluice/actors/cluster/node/peer_requests.hpp>
#include <sluice/actors/cluster/node/peers.hpp>
#include <sluice/actors/cluster/node/role_controller.hpp>
#include <sluice/tools/cluster/cluster_flow.hpp>

namespace sluice::cluster_tools {

/// This process as a node: the cluster that its engine and its API see. It must outlive both. Thread-safe.
class ClusterMember : public cluster::ClusterLink, public cluster::Peers {
 public:
  struct Options {
    coordination::ClusterAddress address;
    command::ClusterOptions cluster_options;  ///< with its credentials named
    std::string data_directory;
    Settings::Cluster timing;
    std::uint64_t flow_version = 0;
    std::shared_ptr<spdlog::logger> logger;

    /// Called when the directory is locked, before the node registers in ZooKeeper. What it throws, join() throws.
    std::function<void()> on_locked;
    std::function<bool()> gives_up;  ///< as for MemberSession::join()
  };

  /// While this exists, the node sends heartbeats, may be elected, and follows the flow. At its end the engine is
  /// abandoned, unless it has been stopped, and only then does the node give up its session.
  class Running {
   public:
    Running(ClusterMember& member, Engine& engine, operate::Deployment& deployment);
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running();

   private:
    ClusterMember& member_;
    Engine& engine_;
    std::optional<cluster::RoleController> role_controller_;
  };

  /// Why the process has to end.
  struct Ending {
    bool is_drained = false;
    std::string reason;
  };

  /// Listens and connects, or throws Error.
  explicit ClusterMember(Options options);
  ~ClusterMember() override;

  operate::SharedFlow& flow() { return flow_; }
  void announce_page(const std::string& url);
  std::optional<Ending> ending() const;

  /// For the log.
  std::string title() const;

  JoinResult join(const std::string& directory_identity) override;
  void send(MemberId to, std::string message) override;
  bool holds_lease(const Term& term) const override;
  void store_state(const Term& term, std::uint64_t number, cluster::StateChanges changes) override;

  std::string cluster_name() const override { return options_.address.name; }
  std::vector<Status> nodes() const override;
  std::vector<std::string> troubles() const override;
  void answer_with(std::function<std::string(const std::string& question)> answer) override;
  std::map<std::string, std::string> ask_all(const std::string& question, Duration timeout) override;

 private:
  void on_session_change();
  void on_message(MemberId from, cluster::HeartbeatMesh::Kind kind, std::string message);
  void on_running(const operate::Revision& revision);
  void attach(cluster::ClusterNode* node);
  std::shared_ptr<const coordination::ClusterSnapshot> refresh();
  void log_changes(const cluster::ClusterView& view) const;
  void look_for_ending(const coordination::ClusterSnapshot& snapshot);

  const Options options_;
  std::atomic<MemberId> self_ = 0;
  coordination::AutoResetEvent session_changed_;

  mutable std::mutex view_mutex_;
  cluster::ClusterView view_;
  std::int32_t view_version_ = -1;  ///< of the member list
  coordination::MemberList::Ids connected_;
  std::optional<Ending> ending_;

  mutable std::shared_mutex node_mutex_;
  cluster::ClusterNode* node_ = nullptr;
  std::mutex early_mutex_;
  std::vector<std::pair<MemberId, std::string>> early_;  ///< messages that came while the engine was starting

  cluster::NodeTroubles troubles_;
  coordination::MemberSession session_;
  coordination::StateWriter state_;
  ClusterFlow flow_;
  cluster::PeerRequests requests_;
  cluster::HeartbeatMesh mesh_;
};

}  // namespace sluice::cluster_tools
