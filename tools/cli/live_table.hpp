#pragma once

#include <map>
#include <string>

#include <sluice/actors/metrics/statistics.hpp>

namespace sluice::cli {

/// The live table of a run: each processor's rate and the depth of the queues before it.
class LiveTable {
 public:
  /// At most `lines` lines; where not all processors fit, the busiest. Rates are since the last call.
  std::string frame(const Statistics& statistics, Duration elapsed, std::size_t lines);

 private:
  std::map<std::string, std::uint64_t> counts_;  ///< by processor
  Duration elapsed_{};
};

}  // namespace sluice::cli
