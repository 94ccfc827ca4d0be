#pragma once

// Counts, for each wait for descendants and each split that a merge will reassemble, how many of its flowfiles are in
// each place. Every transaction brings its moves here before its output goes anywhere. So a count cannot reach zero
// while a descendant lives, and the counts commit with the moves.
//
// In a cluster each wait and split is counted at its home, and the other nodes send their moves there, in order. What
// goes from one node to another is counted into a place for that pair by the one, and out of it by the other. Those
// places are all empty only when what the home has heard is a true state of the whole, so no node need wait for it.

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
#include <sluice/flows/waiting/signals/signal_table.hpp>

namespace sluice::waiting {

/// A flowfile that waits for its descendants.
struct Ancestor {
  Uuid id;  ///< of the wait
  Siblings flowfile;
  Descendants descendants;
};

class DescendantTracker {
 public:
  /// Which way flowfiles can go.
  struct Paths {
    std::function<bool(const std::string& processor)> reassembles;
    /// Whether one in the place can still be given to the processor, which reassembles.
    std::function<bool(const QueueName& place, const std::string& processor)> leads_to;
  };

  struct Effects {
    std::vector<Release> releases;
    std::vector<ParkedFlowfiles> unparked;
    std::vector<std::pair<std::string, Uuid>> exhausted;  ///< a merge, and a split of which it will get no more
    std::map<MemberId, std::string> remote_changes;       ///< for add_tally() at those members
  };

  /// In a cluster, `self` is this member, and `heir` gets the moves of what it has handed over.
  DescendantTracker(Table& table, Paths paths, MemberId self = 0, MemberId heir = 0)
      : table_(table), paths_(std::move(paths)), self_(self), heir_(heir) {}

  /// Whether anything is being counted.
  bool is_empty() const;

  // Notes of one transaction, in any order. A `sign` is 1 or -1.
  void begin(const std::string& processor, const std::vector<std::string>& ignored_failures,
             const session::DescendantWait& vigil, TimePoint now);
  void move(const QueueName& place, const Batch& batch, int sign);
  /// The flowfiles have ended at the processor and relationship of `way`. Its reason counts only if they `failed`.
  void end(const FailureCause& way, const Batch& batch, bool failed, int sign);
  void open_split(const LineageOrigin& birth);
  void close_split(const Uuid& parent);
  void add_remote_changes(std::string_view tally);

  /// Applies the notes. The moves that the effects call for must be noted in turn.
  Effects apply_changes();

  /// Both pass over deadlines before `from`.
  std::optional<TimePoint> next_deadline(TimePoint from) const;
  Effects expire(TimePoint from, TimePoint now);

  /// Walks through the flowfiles that wait for descendants, in the order of their deadlines. `position` starts empty.
  static std::optional<Ancestor> next(const Table& table, std::string& position);

  /// Ends a wait without a release. The descendants run on by themselves.
  static void withdraw(Table& table, const Uuid& id, TimePoint deadline);

  // For a member that drains.

  /// Ends the next wait that lies within no other here. The text is for adopt().
  std::optional<std::pair<Ancestor, std::string>> take_ancestor(std::string& position);
  void adopt(const Uuid& id, std::string_view descendants, const Siblings& flowfile);

  /// Forgets a bounded number of the splits that are wholly cut, and returns their tally. Empty if there are none.
  std::string take_splits();

 private:
  CountChanges keep_own(Effects& effects);
  void settle_split(const Uuid& id, const FragmentCounts& change, Effects& effects);
  void release(const Uuid& id, const Descendants& descendants, Effects& effects);

  Table& table_;
  Paths paths_;
  MemberId self_;
  MemberId heir_;
  std::map<MemberId, CountChanges> noted_;  ///< by home
  CountChanges heard_;
};

}  // namespace sluice::waiting
