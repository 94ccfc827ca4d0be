#pragma once

// What `sluice cluster status` prints.

#include <string>
#include <vector>

#include <sluice/actors/cluster/coordination/cluster_registry.hpp>
#include <sluice/config/json/json.hpp>

namespace sluice::cluster_tools {

/// The state of a cluster's nodes, as far as ZooKeeper knows.
struct ClusterStatus {
  enum class State { connected, disconnected, draining, left };

  struct Node {
    MemberId id = 0;
    std::string name;
    State state = State::disconnected;
    bool is_primary = false;
    coordination::MemberInfo info;
    std::string waits_for;
    std::vector<std::string> troubles;
  };

  /// A node that has a session is disconnected too if others run and none of them gets its heartbeats, unless it is the
  /// primary.
  static ClusterStatus of(const std::string& cluster, const coordination::ClusterSnapshot& snapshot,
                          const std::map<MemberId, coordination::MemberReport>& reports);

  Json json() const;
  std::string text() const;

  std::string cluster;
  std::uint64_t flow_version = 0;
  std::vector<Node> nodes;  ///< the latest member of each name, by name
};

}  // namespace sluice::cluster_tools
