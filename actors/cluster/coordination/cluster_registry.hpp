#pragma once

// The operations on a cluster's membership and flow in ZooKeeper. znodes.hpp lists where they are stored.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/cluster/coordination/cluster_snapshot.hpp>
#include <sluice/actors/cluster/coordination/zookeeper.hpp>

namespace sluice::coordination {

/// Reads and changes a cluster through one session, which must outlive it. Calls throw as ZooKeeper's do, and Error
/// for a change that MemberList refuses.
class ClusterRegistry {
 public:
  using Operations = std::vector<ZooKeeper::Operation>;

  struct StoredFlow {
    std::uint64_t version = 0;
    std::string bytes;
  };

  explicit ClusterRegistry(ZooKeeper& zookeeper) : zookeeper_(zookeeper) {}

  /// Throws Error if the cluster's znode is not Sluice's, or is open to other clients.
  bool exists() const;

  /// Makes a cluster without members, unless it exists.
  void create() const;

  /// Sets watches, so the session's `on_change` is called when any of it changes. Throws Error if there is no cluster.
  ClusterSnapshot snapshot() const;

  /// The reports of the members that run. It sets watches too.
  std::map<MemberId, MemberReport> reports(const ClusterSnapshot& snapshot) const;

  /// Writes the member list as `change` leaves it, together with the operations that it adds, and starts over if
  /// another client has written first. A `change` that returns false writes nothing.
  void update_members(const std::function<bool(ClusterSnapshot& snapshot, Operations& operations)>& change) const;

  /// These are idempotent. The first two return the member's id. With a `directory`, forget() does nothing unless the
  /// member has that data directory.
  MemberId start_drain(const std::string& name) const;
  MemberId forget(const std::string& name, const std::optional<std::string>& directory = {}) const;
  void depart(MemberId member, const std::string& drain_record) const;
  void revoke(const std::vector<std::string>& serials) const;

  /// The latest version, if there is one.
  std::optional<StoredFlow> flow() const;

  /// Makes it version `base + 1`, or returns false if `base` is not the latest. Throws Error if it is too large.
  [[nodiscard]] bool publish_flow(std::uint64_t base, std::string_view bytes) const;

 private:
  ZooKeeper& zookeeper_;
};

}  // namespace sluice::coordination
