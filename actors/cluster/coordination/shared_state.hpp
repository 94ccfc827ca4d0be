#pragma once

// The state of `primary_only` processors, stored in ZooKeeper so that the next primary goes on where the last stopped.

#include <cstdint>
#include <map>
#include <optional>

#include <sluice/actors/cluster/coordination/state_head.hpp>
#include <sluice/actors/cluster/coordination/zookeeper.hpp>

namespace sluice::coordination {

/// Calls block, throw as ZooKeeper's do, and may then be repeated, also with another session. Not thread-safe.
///
/// A change takes effect with the write of the StateHead, which checks the term and records the change's number. Small
/// changes are in the head itself. Larger ones are written ahead of it as a segment, which means nothing until a head
/// names it.
class SharedState {
 public:
  /// Applies, in one write, the changes that were not stored before, if `term` is the latest. Says of each number
  /// whether it is stored; that is final. Within a term no number may be left out and asked for later.
  std::map<std::uint64_t, bool> store(ZooKeeper& zookeeper, const Term& term,
                                      const std::map<std::uint64_t, cluster::StateChanges>& changes);

  /// Merges the segments into one if that is due, and removes pieces that no head names. It does nothing unless `term`
  /// is the latest.
  void compact(ZooKeeper& zookeeper, const Term& term);

  cluster::StateRecords read(ZooKeeper& zookeeper);

 private:
  struct Stored {
    StateHead head;
    std::int32_t version = 0;
  };

  void load(ZooKeeper& zookeeper);
  cluster::StateChanges merged_records(ZooKeeper& zookeeper) const;
  bool write(ZooKeeper& zookeeper, const Term& term, StateHead head);
  void remove_orphans(ZooKeeper& zookeeper, const Term& term);

  std::optional<Stored> stored_;  ///< as last read or written, unless a write has failed since
  bool may_have_orphans_ = false;
};

}  // namespace sluice::coordination
