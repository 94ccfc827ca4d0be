#pragma once

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice {

/// Returns the relationship that `work` does. If that throws an Error for which the flowfile is to blame, the flowfile
/// goes to `failure`, so `work` must change it only at its end.
template <class Work>
Relationship route_errors_to_failure(Step& step, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    step.content().discard();
    return step.fail(error.what());
  }
}

}  // namespace sluice
