#pragma once

// Where an engine meets its cluster. The engine moves flowfiles and counts exactly once over any ClusterLink: the real
// one has ZooKeeper and TLS behind it, and a simulation's loses, repeats and delays messages.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/transactions/cluster_message.hpp>
#include <sluice/actors/transactions/departure.hpp>
#include <sluice/flows/base/term.hpp>

namespace sluice::cluster {

using transactions::Departure;
using transactions::StateChanges;

/// A node, from when it joins until it leaves. A name that is used again is a new member.
struct Member {
  MemberId id = 0;
  std::string name;
  bool is_connected = false;  ///< by this node's heartbeats; true for this node itself
  /// While it is draining, the member that takes all that it has. It never changes, and one member drains at a time.
  std::optional<MemberId> drains_to;
  std::optional<Departure> departure;

  bool takes_work() const { return is_connected && !drains_to && !departure; }
};

/// The cluster as one node knows it.
struct ClusterView {
  std::map<MemberId, Member> members;  ///< all that there have ever been
  /// The latest that there has been, even if its primary is dead. It never goes back, and is never zero.
  Term term;
  /// Has the map cache, or had it and has left. The first primary sets it, and it never changes.
  MemberId cache_owner = 0;
};

/// The state of `primary_only` processors, by key.
using StateRecords = std::map<std::string, std::string>;

/// What the engine needs from its cluster. Called from any thread; only join() may block.
class ClusterLink {
 public:
  struct JoinResult {
    std::string cluster;  ///< tells it from any other, also from an earlier one of its name
    MemberId self = 0;    ///< the same for a directory each time, unless that member has left
    ClusterView view;
  };

  virtual ~ClusterLink() = default;

  /// Called once, from the engine's constructor, when the data directory is locked. The constructor passes on what it
  /// throws.
  virtual JoinResult join(const std::string& directory_identity) = 0;

  /// For that member's ClusterNode::receive(). It may be lost, repeated or overtaken. At most about 2 MB.
  virtual void send(MemberId to, std::string message) = 0;

  /// Whether no other node can have begun a later term. It turns false by the clock, so also in a process that was
  /// frozen meanwhile. Cheap.
  virtual bool holds_lease(const Term& term) const = 0;

  /// Applies the changes to the cluster's state, atomically, if `term` is still the latest. `number` grows from one
  /// change of this member to the next. The answer is ClusterNode::on_state_stored(), or none while it cannot be known:
  /// the engine then asks again. A change that was applied before, even in an earlier process, is answered as stored.
  virtual void store_state(const Term& term, std::uint64_t number, StateChanges changes) = 0;
};

/// With one other member, since the engine started.
struct PeerTraffic {
  std::uint64_t flowfiles_sent = 0;
  std::uint64_t flowfiles_received = 0;
  std::uint64_t unconfirmed = 0;  ///< now: messages that it has not yet confirmed
  std::string trouble;            ///< now: why they do not get through, unless it is disconnected
};

/// What the engine offers to its cluster. Thread-safe.
class ClusterNode {
 public:
  virtual ~ClusterNode() = default;

  // These do not block.
  virtual void receive(MemberId from, std::string message) = 0;
  virtual void set_view(ClusterView view) = 0;
  virtual void on_state_stored(std::uint64_t number, bool is_stored) = 0;
  virtual std::map<MemberId, PeerTraffic> traffic() const = 0;

  // These pause the flow for a moment. If they throw Outage, call them again soon.

  /// Starts the `primary_only` processors. The view's term must be this node's, and `state` read since it began.
  virtual void lead(const StateRecords& state) = 0;

  /// Ends them and, if the view has another primary, hands it the signals. Call it when ClusterLink::holds_lease() has
  /// turned false, and when the primary changes. It costs nothing if there is nothing to do.
  virtual void follow() = 0;

  /// One round of a drain. The view must say that this node drains, and have another primary. Call it a few times a
  /// second until it gives the drain record: then all has been confirmed, and the member can be recorded as gone.
  struct DrainProgress {
    std::optional<std::string> drain_record;
    std::string waits_for;  ///< otherwise, in words
  };
  virtual DrainProgress continue_drain() = 0;
};

}  // namespace sluice::cluster
