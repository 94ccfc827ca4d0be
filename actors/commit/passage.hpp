#pragma once

// What the committer reports to EngineOptions::observer.

#include <string_view>

#include <sluice/flows/model/batch.hpp>

namespace sluice {

/// Flowfiles that a processor sent to a relationship. A flowfile that made its processor throw is reported under
/// `failure`. The references are valid only during the observer's call.
struct Passage {
  std::string_view processor;
  std::string_view relationship;
  const Batch& batch;
  std::string_view reason;  ///< for a failure
  bool dead_letter = false;
};

}  // namespace sluice
