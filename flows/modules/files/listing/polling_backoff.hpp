#pragma once

// How often a source polls its directory.

#include <algorithm>
#include <utility>

#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {

/// The delay between two listings of a directory. An idle directory is listed less and less often, down to a
/// rate at which listing takes 0.1% of a core at most.
class PollingBackoff {
 public:
  /// A listing counts as no quicker than its number of files allows, so one lucky timing does not shorten the delay.
  void note_listing(Duration took, std::size_t files = 0) {
    listing_time_ = std::min(std::max(took, least_time_per_file * static_cast<Duration::rep>(files)), longest_delay);
  }
  void note_input() { has_had_input_ = true; }

  /// At the end of a round.
  Duration next_delay() {
    const Duration ceiling = std::clamp(listing_time_ * delay_per_listing_time, usual_delay, longest_delay);
    if (std::exchange(has_had_input_, false)) return delay_ = shortest_delay;
    // A long listing that found nothing is not repeated at once, or a large directory would be listed without a pause.
    return delay_ =
               std::clamp(std::max(delay_ * 2, listing_time_ * first_delay_per_listing_time), shortest_delay, ceiling);
  }

 private:
  static constexpr Duration shortest_delay = std::chrono::milliseconds(10);
  static constexpr Duration usual_delay = std::chrono::milliseconds(500);
  static constexpr Duration longest_delay = std::chrono::seconds(10);
  static constexpr Duration least_time_per_file = std::chrono::microseconds(2);
  static constexpr int first_delay_per_listing_time = 50;
  static constexpr int delay_per_listing_time = 1000;

  Duration listing_time_{};
  Duration delay_{};
  bool has_had_input_ = false;
};

}  // namespace sluice::files_module
