#pragma once

// The changes that a user can make to stored flowfiles and signals by hand: move, purge, replay and release.

#include <map>
#include <set>
#include <string>

#include <sluice/actors/admin/flowfile_scanner.hpp>
#include <sluice/actors/admin/store_editor.hpp>

namespace sluice::admin {

/// What a repair did.
struct RepairResult {
  Load load;                    ///< the flowfiles that it moved, purged, replayed or released
  std::uint64_t restarted = 0;  ///< of them, those that were part of the way through a processor, and begin again
  std::map<std::string, std::uint64_t> left;  ///< dead letters that stay because their processor takes no input
};

/// Changes a store whose flow is stopped or paused. Each change is a series of bounded transactions, so an interrupted
/// one loses nothing and may be repeated. A change that is refused throws Error before its first transaction.
class Repairs {
 public:
  /// `flow` is of the same store. All must outlive it.
  Repairs(store::Store& store, const StoredFlow& flow, Environment& environment, spdlog::logger& logger)
      : flow_(flow), editor_(store, flow.topology(), environment, logger) {}

  StoreEditor& editor() { return editor_; }

  /// Moves flowfiles to the back of a StoredFlow::destination(), without their penalties. Those that stay keep their
  /// order.
  RepairResult move(const transactions::QueueState& from, const transactions::QueueState& to, Selection selection);
  RepairResult purge(const transactions::QueueState& from, Selection selection);

  /// With no destination, each goes to the processor where it failed.
  RepairResult replay_dead_letters(const DeadLetterFilter& filter, Selection selection,
                                   const transactions::QueueState* to);
  RepairResult purge_dead_letters(const DeadLetterFilter& filter, Selection selection);

  /// Sets the counter, or the total if `counter` is empty, to `value` for every waiter, and releases those that it
  /// satisfies.
  RepairResult set_signal(const SignalName& signal, const std::string& counter, std::int64_t value);

  /// Forgets the signal's counters. Its waiters stay.
  void clear_signal(const SignalName& signal);

 private:
  RepairResult take_dead_letters(const DeadLetterFilter& filter, Selection& selection, bool is_replay,
                                 const transactions::QueueState* to);
  transactions::QueueState& own(const transactions::QueueState& queue) {
    return editor_.queues().at(queue.name.kind, queue.name.name);
  }
  Load parked_load();
  /// Throws Error if another node owns the signals.
  Term term_of_signals();

  const StoredFlow& flow_;
  StoreEditor editor_;
};

}  // namespace sluice::admin
