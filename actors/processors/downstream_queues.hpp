#pragma once

// Measures the backlog downstream of a processor, which DiskGate and WriteThrottle leave room for on the disk.

#include <cstddef>
#include <vector>

#include <sluice/actors/runtime/runtime.hpp>
#include <sluice/flows/model/no_room.hpp>

namespace sluice::processors {

/// The queues that one processor's output can reach, and for which it must leave room on the disk. Those that may be
/// waiting for more of that output are left out, so that the wait for room always has an end. Valid until the flow
/// changes.
class DownstreamQueues {
 public:
  DownstreamQueues(const runtime::Runtime& runtime, std::size_t node);

  /// The backlog to leave room for. It applies to new input, and for input that comes from outside the processor's
  /// cycle.
  Backlog backlog() const;

  /// For input that is in the cycle already. There the queue with the larger flowfiles counts as further on.
  Backlog backlog_in_cycle(const transactions::QueueState& input) const;

 private:
  struct Queue {
    const transactions::QueueState* state;
    bool is_in_cycle;  ///< the processor's own
    bool is_at_port;   ///< of a group that lets flowfiles in or out only at times
  };

  template <class Counts>
  Backlog sum(Counts counts) const;

  std::vector<Queue> queues_;
  bool may_grow_ = false;
};

/// Idle queues, such as a stopped processor's, must not hold up the other branches while most of the disk is free. So
/// they count for a quarter, but at least for one flowfile.
Backlog when_idle(Backlog backlog);

/// The mean size of a queue's flowfiles.
std::uint64_t mean_bytes(const Load& load);

}  // namespace sluice::processors
