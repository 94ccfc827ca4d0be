#include <algorithm>
#include <atomic>

#include <sluice/flows/base/secure_random.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice {

TimePoint SystemEnvironment::now() const {
  // The latest time of day that was seen, less `slowed` at that moment. It is written at most once a millisecond.
  static std::atomic<TimePoint> origin = TimePoint::min();
  const TimePoint wall = time_of_day();
  const Duration uptime = std::chrono::steady_clock::now().time_since_epoch();
  const Duration slowed = uptime - uptime / 16;
  TimePoint known = origin.load(std::memory_order_relaxed);
  if (wall - slowed > known + std::chrono::milliseconds(1)) origin.compare_exchange_strong(known, wall - slowed);
  return std::max(wall, known + slowed);
}

TimePoint SystemEnvironment::time_of_day() const { return std::chrono::system_clock::now(); }

Uuid SystemEnvironment::random_uuid() { return {secure_random_bits(), secure_random_bits()}; }

}  // namespace sluice
