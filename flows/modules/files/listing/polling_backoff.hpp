#pragma once

#include <algorithm>

#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {

/// How long a source rests between two looks at its directory. An idle one is listed less and less often, down to a
/// rate at which listing takes 0.1% of a core at most.
class PollingBackoff {
 public:
  void note_listing(Duration took) { listing_time_ = std::clamp(took, Duration::zero(), longest_rest); }
  void note_input() { rest_ = Duration::zero(); }

  /// At the end of a round.
  Duration next_delay() {
    const Duration ceiling = std::clamp(listing_time_ * rest_per_listing_time, usual_rest, longest_rest);
    return rest_ = std::clamp(rest_ * 2, shortest_rest, ceiling);
  }

 private:
  static constexpr Duration shortest_rest = std::chrono::milliseconds(10);
  static constexpr Duration usual_rest = std::chrono::milliseconds(500);
  static constexpr Duration longest_rest = std::chrono::seconds(10);
  static constexpr int rest_per_listing_time = 1000;

  Duration listing_time_{};
  Duration rest_{};
};

}  // namespace sluice::files_module
