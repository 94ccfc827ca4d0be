#pragma once

// Picks flowfiles out of a batch by their positions.

#include <cstddef>

#include <sluice/flows/model/batch.hpp>

namespace sluice::session {

/// The flowfiles, in order, for whose position in the batch `is_picked` returns true. They share the batch's rows.
template <class IsPicked>
Batch select_from(const Batch& batch, const IsPicked& is_picked) {
  Batch picked;
  std::size_t start = 0;
  for (const Siblings& group : batch.groups()) {
    for (std::size_t first = 0; first < group.count;) {
      std::size_t end = first;
      while (end < group.count && is_picked(start + end)) ++end;
      if (end > first) picked.append(group.part(first, end - first));
      first = end + 1;
    }
    start += group.count;
  }
  return picked;
}

}  // namespace sluice::session
