#pragma once

#include <functional>
#include <optional>
#include <thread>

#include <sluice/actors/cluster/coordination/membership.hpp>
#include <sluice/tools/cluster/troubles.hpp>

namespace sluice::clustering {

/// Has the engine lead, follow or hand over, as its membership demands. Those calls block, so it has a thread.
class Conductor {
 public:
  /// Gives the engine the latest view, and returns the census that it was made from.
  using Briefing = std::function<std::shared_ptr<const coordination::Census>()>;

  /// All must outlive it.
  struct Parts {
    MemberId self;
    ClusterNode& node;
    coordination::Membership& membership;
    Briefing brief;
    std::function<StateRecords()> read_state;
    Troubles& troubles;
    spdlog::logger& logger;
    coordination::Bell& news;  ///< rung when the membership may have changed
  };

  explicit Conductor(Parts parts);

 private:
  void work(std::stop_token stop);
  std::optional<Duration> act();
  void take_role(const Term& term);
  void drain(const coordination::Census& census);
  void wait_for(const std::string& what);

  const Parts parts_;
  Term followed_;
  std::optional<coordination::Lease::Tenure> led_;
  bool may_be_leading_ = false;
  std::optional<std::string> testament_;
  std::jthread thread_;
};

}  // namespace sluice::clustering
