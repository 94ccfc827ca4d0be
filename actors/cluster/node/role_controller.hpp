#pragma once

#include <functional>
#include <optional>
#include <thread>

#include <sluice/actors/cluster/coordination/member_session.hpp>
#include <sluice/actors/cluster/node/node_troubles.hpp>

namespace sluice::cluster {

/// Has the engine lead, follow or hand over, as its seat demands. Those calls block, so it has a thread.
class RoleController {
 public:
  /// Gives the engine the latest view, and returns the survey that it was made from.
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
    coordination::AutoResetEvent& session_changed;  ///< rung when the seat may have changed
  };

  explicit RoleController(Parts parts);

 private:
  void work(std::stop_token stop);
  std::optional<Duration> act();
  void take_role(const Term& term);
  void drain(const coordination::ClusterSnapshot& survey);
  void wait_for(const std::string& what);

  const Parts parts_;
  Term followed_;
  std::optional<coordination::PrimaryLease::Period> led_;
  bool may_be_leading_ = false;
  std::optional<std::string> testament_;
  std::jthread thread_;
};

}  // namespace sluice::cluster
