#pragma once

#include <string>
#include <vector>

#include <sluice/storage/store/topology.hpp>

namespace sluice {

struct ParkedBatch {
  std::string processor;
  Batch batch;
};

/// All that is committed as parked: waiters in the order in which they came, then flowfiles that wait for descendants,
/// then what merges hold. All in memory at once.
std::vector<ParkedBatch> read_parked(const Store& store, const Topology& topology);

}  // namespace sluice
