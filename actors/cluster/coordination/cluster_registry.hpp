#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/cluster/coordination/cluster_snapshot.hpp>
#include <sluice/actors/cluster/coordination/zookeeper.hpp>

namespace sluice::coordination {

/// Reads and changes a cluster through one session, which must outlive it. Calls throw as ZooKeeper's do, and Error
/// for what the Roster refuses.
class ClusterRegistry {
 public:
  using Operations = std::vector<ZooKeeper::Operation>;

  struct StoredFlow {
    std::uint64_t version = 0;
    std::string bytes;
  };

  explicit ClusterRegistry(ZooKeeper& zookeeper) : zookeeper_(zookeeper) {}

  /// Throws Error if there is something else under its name, or others have rights to it.
  bool exists() const;

  /// Makes a cluster without members, unless it exists.
  void create() const;

  /// The session has news when any of it has changed. Throws Error if there is no cluster.
  ClusterSnapshot snapshot() const;

  /// Of the members that run. The session has news when one has changed.
  std::map<MemberId, MemberReport> reports(const ClusterSnapshot& survey) const;

  /// Writes the roster as `change` leaves it, together with the steps that it adds, and starts over if another got
  /// there first. A `change` that returns false writes nothing.
  void update_members(const std::function<bool(ClusterSnapshot& survey, Operations& steps)>& change) const;

  /// These may be repeated. The first two return the member. With a `directory`, no other's member is forgotten.
  MemberId start_drain(const std::string& name) const;
  MemberId forget(const std::string& name, const std::optional<std::string>& directory = {}) const;
  void depart(MemberId member, const std::string& testament) const;
  void revoke(const std::vector<std::string>& serials) const;

  /// The latest, if there is one.
  std::optional<StoredFlow> flow() const;

  /// Makes it version `base + 1`, or returns false if `base` is not the latest. Throws Error if it is too large.
  [[nodiscard]] bool publish_flow(std::uint64_t base, std::string_view bytes) const;

 private:
  ZooKeeper& zookeeper_;
};

}  // namespace sluice::coordination
