#pragma once

// What the signal store knows of the flow's parking processors.

#include <sluice/flows/model/signal.hpp>

namespace sluice::waiting {

/// How the flow uses one parking processor.
struct WaitRules {
  SignalClaim claim;
  bool parks = true;           ///< or else a flowfile that would have to wait goes to `wait`
  bool expired_return = true;  ///< an expired flowfile may come back, so its fragments' counts are kept for it
};

}  // namespace sluice::waiting
