#pragma once

// Reads the flowfiles that are in no queue, because a Wait, an AwaitDescendants or a merge holds them.

#include <string>
#include <vector>

#include <sluice/storage/store/topology.hpp>

namespace sluice::admin {

struct ParkedBatch {
  std::string processor;
  Batch batch;
};

/// Returns those that wait for a signal, in the order of their arrival, then those that wait for another node or for
/// descendants, and then those in merges. All are in memory at once.
std::vector<ParkedBatch> read_parked(const store::Store& store, const store::Topology& topology);

}  // namespace sluice::admin
