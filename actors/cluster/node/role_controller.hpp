#pragma once

// Tells the engine when this node becomes the primary, stops being it, or is to drain.

#include <functional>
#include <optional>
#include <thread>

#include <sluice/actors/cluster/coordination/member_session.hpp>
#include <sluice/actors/cluster/node/node_troubles.hpp>

namespace sluice::cluster {

/// Calls the ClusterNode's lead(), follow() and continue_drain() as the MemberSession requires. Those calls block, so
/// it has a thread of its own.
class RoleController {
 public:
  /// Gives the engine the latest view, and returns the snapshot that it was made from.
  using RefreshView = std::function<std::shared_ptr<const coordination::ClusterSnapshot>()>;

  /// All must outlive it.
  struct Parts {
    MemberId self;
    ClusterNode& node;
    coordination::MemberSession& session;
    RefreshView refresh_view;
    std::function<StateRecords()> read_state;
    NodeTroubles& troubles;
    spdlog::logger& logger;
    coordination::AutoResetEvent& session_changed;  ///< set when the session may have changed
  };

  explicit RoleController(Parts parts);

 private:
  void work(std::stop_token stop);
  std::optional<Duration> act();
  void take_role(const Term& term);
  void drain(const coordination::ClusterSnapshot& snapshot);
  void wait_for(const std::string& what);

  const Parts parts_;
  Term followed_;
  std::optional<coordination::PrimaryLease::Period> led_;
  bool may_be_leading_ = false;
  std::optional<std::string> drain_record_;
  std::jthread thread_;
};

}  // namespace sluice::cluster
