#pragma once

#include <string>
#include <vector>

#include <sluice/storage/store/topology.hpp>

namespace sluice::admin {

struct ParkedBatch {
  std::string processor;
  Batch batch;
};

/// All that is committed as parked: waiters in the order in which they came, then flowfiles that wait for descendants,
/// then what merges hold. All in memory at once.
std::vector<ParkedBatch> read_parked(const store::Store& store, const store::Topology& topology);

}  // namespace sluice::admin
