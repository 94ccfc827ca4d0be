#pragma once

// The values of EngineOptions::sources.

namespace sluice {

/// Whether the processors that bring in data from outside run.
enum class Sources {
  run,          ///< each runs on its schedule
  single_pass,  ///< each takes the input that is there now, and then stops
  off,
};

}  // namespace sluice
