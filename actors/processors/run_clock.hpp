#pragma once

// Tells how long a run has lasted. A batch may have thousands of groups that each take less time than reading the
// clock, so while calls are brief it reads the clock ever more seldom.

#include <algorithm>
#include <cstddef>
#include <utility>

#include <sluice/flows/os/environment.hpp>

namespace sluice::processors {

class RunClock {
 public:
  /// With `reads_always`, for calls that may block at any time, it reads the clock after each call.
  RunClock(const Environment& environment, TimePoint start, bool reads_always)
      : environment_(environment), start_(start), last_reading_(start), max_interval_(reads_always ? 1 : 32) {}

  /// Call it after each call of the processor. The result may be a few calls out of date.
  Duration elapsed_after(std::size_t flowfiles) {
    unread_ += std::max<std::size_t>(flowfiles, 1);
    if (unread_ >= interval_) {
      unread_ = 0;
      const TimePoint now = environment_.now();
      const bool were_brief = now - std::exchange(last_reading_, now) < std::chrono::microseconds(100);
      interval_ = were_brief ? std::min(2 * interval_, max_interval_) : 1;
    }
    return last_reading_ - start_;
  }

 private:
  const Environment& environment_;
  const TimePoint start_;
  TimePoint last_reading_;
  const std::size_t max_interval_;
  std::size_t interval_ = 1;  ///< flowfiles from one reading to the next
  std::size_t unread_ = 0;
};

}  // namespace sluice::processors
