#pragma once

// A session::Penalty applies to all that a run has sent to a relationship. A Triggered processor penalizes single
// flowfiles, so its runs also say which ones are meant.

#include <cstddef>

#include <sluice/flows/model/batch.hpp>

namespace sluice::processors {

/// The flowfiles that a run has sent to one relationship, in two parts.
struct PartlyPenalized {
  std::size_t relationship;
  Batch penalized;
  Batch others;
};

}  // namespace sluice::processors
