#pragma once

// For a processor that sends a flowfile to `failure` when its work throws Error, instead of making it a dead letter.

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice {

/// Returns the relationship that `work` returns. If `work` throws Error, this discards any unfinished content and sends
/// the flowfile to `failure`. So `work` must not change the flowfile until it can no longer fail.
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
