#pragma once

// The record of a cluster member that has left for good. It decides where the messages for that member go instead.

#include <string>

#include <sluice/flows/base/term.hpp>

namespace sluice::transactions {

/// It never changes once the cluster has recorded it.
struct Departure {
  MemberId drain_target = 0;  ///< the member that takes its place; never one that had left before
  Term term;                  ///< when it left; the primary of that term is another member
  std::string drain_record;   ///< an encoded DrainRecord, or empty if the member's disk was lost
};

}  // namespace sluice::transactions
