#pragma once

// Counts, for each AwaitDescendants wait and each split that a merge will reassemble, how many of its flowfiles are in
// each queue. Every transaction reports its moves here before its output goes anywhere. So a count cannot reach zero
// while a descendant exists, and the counts commit with the moves.
//
// In a cluster each wait and split is counted at its home, the node where it began, and the other nodes send their
// changes there, in order. Flowfiles that go from node A to node B are counted into a transit queue for that pair by A,
// and out of it by B. All transit queues are at zero only when the home's counts are a consistent state of the whole
// cluster, so no node has to wait for the home.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/model/queue_name.hpp>
#include <sluice/flows/model/table.hpp>
#include <sluice/flows/session/outcome.hpp>
#include <sluice/flows/waiting/descendants/count_changes.hpp>
#include <sluice/flows/waiting/signals/signal_effects.hpp>

namespace sluice::waiting {

/// A flowfile that waits for its descendants.
struct Ancestor {
  Uuid id;  ///< of the wait
  Siblings flowfile;
  Descendants descendants;
};

/// Keeps its counts in a table, which must outlive it. Not thread-safe.
class DescendantTracker {
 public:
  /// Which way flowfiles can go.
  struct Paths {
    std::function<bool(const std::string& processor)> reassembles;
    /// Whether a flowfile in the queue can still be given to the processor, which reassembles.
    std::function<bool(const QueueName& queue, const std::string& processor)> leads_to;
  };

  struct Effects {
    std::vector<Release> releases;
    std::vector<ParkedFlowfiles> unparked;
    std::vector<std::pair<std::string, Uuid>> exhausted;  ///< a merge, and a split of which it will get no more
    std::map<MemberId, std::string> remote_changes;       ///< for add_remote_changes() at those members
  };

  /// In a cluster, `self` is this member, and `drain_target` gets the changes for the waits and splits that a drain has
  /// moved there.
  DescendantTracker(Table& table, Paths paths, MemberId self = 0, MemberId drain_target = 0)
      : table_(table), paths_(std::move(paths)), self_(self), drain_target_(drain_target) {}

  /// Whether nothing is being counted.
  bool is_empty() const;

  // These record what one transaction did, in any order. A `sign` is 1 or -1. begin() also takes a result of
  // join_siblings().
  void begin(const std::string& processor, const std::vector<std::string>& ignored_failures,
             const session::DescendantWait& wait, TimePoint now);
  void move(const QueueName& queue, const Batch& batch, int sign);
  /// The flowfiles have ended at the processor and relationship of `exit`. Its reason counts only if they `failed`.
  void end(const FailureCause& exit, const Batch& batch, bool failed, int sign);
  void open_split(const LineageOrigin& origin);
  void close_split(const Uuid& parent);
  void add_remote_changes(std::string_view changes);

  /// Applies what has been recorded. The moves that the effects call for must be recorded in turn.
  Effects apply_changes();

  /// Both skip deadlines before `from`.
  std::optional<TimePoint> next_deadline(TimePoint from) const;
  Effects expire(TimePoint from, TimePoint now);

  /// Walks through the flowfiles that wait for descendants, in the order of their deadlines. `position` starts empty.
  static std::optional<Ancestor> next(const Table& table, std::string& position);

  /// Ends a wait without a release. The descendants run on by themselves.
  static void withdraw(Table& table, const Uuid& id, TimePoint deadline);

  // For a member that drains.

  /// Removes the next wait that is not nested in another on this node. The text is for adopt().
  std::optional<std::pair<Ancestor, std::string>> take_ancestor(std::string& position);
  void adopt(const Uuid& id, std::string_view descendants, const Siblings& flowfile);

  /// Removes a bounded number of the splits that are complete, and returns their encoded CountChanges. Empty if there
  /// are none.
  std::string take_splits();

 private:
  CountChanges take_local_changes(Effects& effects);
  void apply_split_change(const Uuid& id, const FragmentCounts& change, Effects& effects);

  Table& table_;
  Paths paths_;
  MemberId self_;
  MemberId drain_target_;
  std::map<MemberId, CountChanges> pending_;  ///< by home
  CountChanges received_;
};

}  // namespace sluice::waiting
