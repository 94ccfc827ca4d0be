#include <thread>

#include <gtest/gtest.h>

#include <sluice/flows/base/executor.hpp>

namespace sluice {
namespace {

/// One helper comes at once, and one only when it is told to.
class UnevenExecutor final : public Executor {
 public:
  std::function<void()> latecomer;

 private:
  void call(std::size_t /*most*/, const std::function<void()>& help) override {
    prompt_ = std::jthread(help);
    latecomer = help;
  }

  std::jthread prompt_;
};

TEST(Executor, DoesEachPartOnceAndWaitsForNoOneWhoHasNotBegun) {
  UnevenExecutor executor;
  for (std::size_t count = 1; count < 200; ++count) {
    std::vector<int> calls(count);
    executor.share(count, [&](std::size_t index) { ++calls[index]; });
    executor.latecomer();
    ASSERT_EQ(calls, std::vector<int>(count, 1));
  }
}

}  // namespace
}  // namespace sluice
