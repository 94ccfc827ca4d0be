#pragma once

// Listing the flowfiles that a store holds: queued, parked, in transit, or dead letters.

#include <functional>
#include <optional>
#include <string>

#include <sluice/actors/admin/selection.hpp>
#include <sluice/actors/admin/stored_flow.hpp>

namespace sluice::admin {

/// Siblings in a queue, and what they are waiting for.
struct ScannedFlowFiles {
  Siblings flowfiles;
  std::optional<TimePoint> penalized_until;
  std::uint64_t retries = 0;
  std::string relationship;  ///< if set, the processor is done with them and they take this relationship
  std::optional<std::string> signal;
  std::optional<TimePoint> expires;  ///< when their wait expires
};

/// Selects dead letters by where, why and when they failed. A Selection then selects among their flowfiles.
struct DeadLetterFilter {
  std::string processor;
  std::string reason;  ///< a part of it, in any letter case
  std::optional<TimePoint> since;
  std::optional<TimePoint> until;

  bool passes_all() const { return processor.empty() && reason.empty() && !since && !until; }
  bool passes(const store::DeadLetters& letters) const;
};

/// Iterates over stored flowfiles in bounded memory, while the visitor returns true. No read transaction is open during
/// a visit, so a slow visitor does not make a running engine's database grow. The flow must outlive it.
class FlowFileScanner {
 public:
  explicit FlowFileScanner(const StoredFlow& flow) : flow_(flow) {}

  /// In the order in which the queue delivers them, with penalized flowfiles last. Returns false if the visitor ended
  /// the scan.
  bool in_queue(const transactions::QueueState& queue, const std::function<bool(const ScannedFlowFiles&)>& visit) const;

  /// What Wait and AwaitDescendants hold, of all processors in one pass.
  bool in_waits(const std::function<bool(const std::string& processor, const ScannedFlowFiles&)>& visit) const;

  /// Each flowfile once, in no particular order. The queue is null for dead letters.
  void everywhere(const std::function<void(const QueueName* queue, const Siblings&)>& visit) const;

  /// Oldest first.
  void dead_letters(const DeadLetterFilter& filter,
                    const std::function<bool(std::uint64_t sequence, const store::DeadLetters&)>& visit) const;

 private:
  bool in_lane(const transactions::QueueState& queue, char lane,
               const std::function<bool(const ScannedFlowFiles&)>& visit) const;
  bool in_outboxes(const std::function<bool(const ScannedFlowFiles&)>& visit) const;
  bool in_bins(const transactions::QueueState& parking,
               const std::function<bool(const ScannedFlowFiles&)>& visit) const;

  const StoredFlow& flow_;
};

}  // namespace sluice::admin
