#pragma once

// The limits on memory that follow from a flow's `memory` setting: a half of it is for the queues, a quarter for the
// runs of processors, and a quarter for commits.

#include <cstddef>

#include <sluice/flows/session/flow.hpp>

namespace sluice::runtime {

struct MemoryBudget {
  explicit MemoryBudget(const Flow& flow);

  std::size_t queue_bytes;    ///< for the entries that one queue keeps in memory
  std::size_t batch_bytes;    ///< for one run's output, and for one lease
  std::size_t pending_bytes;  ///< for the transactions that wait for a commit; the commit under way may hold as much
};

/// The most that a batch holds, unless one flowfile is larger. More would only delay the next processor.
inline constexpr Load max_batch{5000, mebibytes(16).bytes};

}  // namespace sluice::runtime
