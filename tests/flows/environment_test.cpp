#include <thread>

#include <gtest/gtest.h>

#include <sluice/flows/os/environment.hpp>

namespace sluice {
namespace {

using namespace std::chrono_literals;

struct ClockSetBack : SystemEnvironment {
  TimePoint time_of_day() const override { return SystemEnvironment::time_of_day() - step; }
  Duration step{};
};

TEST(SystemClock, DeadlinesKeepTheirPaceWhenTheClockIsSetBack) {
  ClockSetBack environment;
  const TimePoint before = environment.now();
  environment.step = 1h;
  std::this_thread::sleep_for(64ms);
  EXPECT_GE(environment.now() - before, 55ms);
  EXPECT_LT(environment.time_of_day(), before);
}

}  // namespace
}  // namespace sluice
