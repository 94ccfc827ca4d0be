#pragma once

// The strategies of a connection's `balance`, and the rules that bind some flowfiles to one node.

#include <functional>
#include <map>
#include <optional>
#include <set>

#include <sluice/actors/cluster/cluster_link.hpp>
#include <sluice/storage/store/topology.hpp>

namespace sluice::cluster {

/// Which member each of one connection's flowfiles goes to.
class Partitioner {
 public:
  /// The state of the connection's queue on one member.
  struct Destination {
    Load load;  ///< queued there, or on the way
    bool has_room = true;
    bool is_low_on_disk = false;
  };

  struct Partitioning {
    std::map<MemberId, Batch> parts;
    std::set<MemberId> skipped;  ///< because of their last report
    std::set<MemberId> without_room;
    bool must_wait = false;  ///< for those, or for another view; `parts` then mean nothing
  };

  /// Whether the connection's flowfiles may have to go to another node: by its `balance`, or because its consumer works
  /// on one node only.
  static bool is_needed(const Connection& connection, const store::Topology::ProcessorInfo& consumer);

  /// Both must outlive it.
  Partitioner(const Connection& connection, const store::Topology::ProcessorInfo& consumer, MemberId self)
      : balance_(connection.balance), consumer_(consumer), self_(self) {}

  Partitioning partition(const Batch& batch, const ClusterView& view,
                         const std::function<Destination(MemberId)>& destination_of);

 private:
  using Members = std::vector<const Member*>;

  std::optional<MemberId> bound_to(const Traits& traits, const ClusterView& view) const;
  void in_turn(const Batch& batch, const Members& members, Partitioning& result) const;
  void by_attribute(const Batch& batch, const Members& members, Partitioning& result) const;
  static void by_load(const Batch& batch, const Members& members,
                      const std::function<Destination(MemberId)>& destination_of, Partitioning& result);

  const Balance& balance_;
  const store::Topology::ProcessorInfo& consumer_;
  MemberId self_;
  std::size_t turn_ = self_;
};

/// The member itself, or its drain target if it has left, and so on.
MemberId current_owner(MemberId member, const ClusterView& view);

}  // namespace sluice::cluster
