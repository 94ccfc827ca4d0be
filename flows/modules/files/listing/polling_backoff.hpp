#pragma once

// How often a source polls its directory.

#include <algorithm>

#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {

/// The delay between two listings of a directory. An idle directory is listed less and less often, down to a
/// rate at which listing takes 0.1% of a core at most.
class PollingBackoff {
 public:
  void note_listing(Duration took) { listing_time_ = std::clamp(took, Duration::zero(), longest_delay); }
  void note_input() { delay_ = Duration::zero(); }

  /// At the end of a round.
  Duration next_delay() {
    const Duration ceiling = std::clamp(listing_time_ * delay_per_listing_time, usual_delay, longest_delay);
    return delay_ = std::clamp(delay_ * 2, shortest_delay, ceiling);
  }

 private:
  static constexpr Duration shortest_delay = std::chrono::milliseconds(10);
  static constexpr Duration usual_delay = std::chrono::milliseconds(500);
  static constexpr Duration longest_delay = std::chrono::seconds(10);
  static constexpr int delay_per_listing_time = 1000;

  Duration listing_time_{};
  Duration delay_{};
};

}  // namespace sluice::files_module
