#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <gtest/gtest.h>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/actors/to_actor.hpp>
#include <sluice/flows/os/environment.hpp>

#include "tests/actors/embedded_flow.hpp"
#include "tests/support/main_job.hpp"

namespace sluice::testing {
namespace {

TEST(Engine, TwoShareAnOutsideActorSystemThatOutlivesThem) {
  caf::actor_system_config config;
  caf::actor_system system(config);
  const ScratchDirectory first;
  const ScratchDirectory second;
  first.write("in/a.txt", numbered_lines(1000));
  second.write("in/a.txt", numbered_lines(77));
  {
    Engine one(main_job(first, 10), {.data_directory = first / "data", .actor_system = &system});
    Engine other(main_job(second, 10), {.data_directory = second / "data", .actor_system = &system});
    one.settle();
    other.settle();
  }
  EXPECT_EQ(counts_in_report(first.read("out/a.txt")), expected_counts(1000, 10));
  EXPECT_EQ(counts_in_report(second.read("out/a.txt")), expected_counts(77, 10));
}

/// Acknowledges its first handover, and ends at the second.
class ShortLived final : public caf::event_based_actor {
 public:
  ShortLived(caf::actor_config& config, std::string* seen) : caf::event_based_actor(config), seen_(seen) {}

  caf::behavior make_behavior() override {
    return {[this](const Handover& handover) {
      if (!seen_->empty()) return quit();
      *seen_ = handover.flowfiles().at(0).content().text();
      handover.acknowledge();
    }};
  }

 private:
  std::string* seen_;
};

TEST(Engine, HandsOverToTheApplicationsActorAndKeepsWhatThatDiesWith) {
  std::string seen;
  caf::actor_system_config config;
  caf::actor_system system(config);
  const ScratchDirectory scratch;
  Engine engine(pipe_of(), {.data_directory = scratch / "data",
                            .inputs = {"in"},
                            .outputs = {{"out", to_actor(system.spawn<ShortLived>(&seen)), 1}},
                            .actor_system = &system});
  engine.input("in").send(numbered(3));
  engine.settle();
  EXPECT_EQ(seen, "0");
  EXPECT_EQ(engine.statistics().remaining, 2);
  EXPECT_THAT(engine.troubles(), ::testing::ElementsAre(::testing::StartsWith(R"("out" cannot work)")));
}

struct ClockAhead : SystemEnvironment {
  TimePoint now() const override { return SystemEnvironment::now() + lead.load(); }
  std::atomic<Duration> lead{};
};

TEST(Engine, NamesACallThatDoesNotEnd) {
  const ScratchDirectory scratch;
  ClockAhead environment;
  Taker taker(false);
  Engine engine(
      pipe_of(),
      {.data_directory = scratch / "data", .inputs = {"in"}, .outputs = {taker.port()}, .environment = &environment});
  engine.input("in").send(numbered(1));
  ASSERT_TRUE(taker.gets(1));
  EXPECT_THAT(engine.troubles(), ::testing::IsEmpty());
  environment.lead = std::chrono::minutes(16);
  EXPECT_THAT(engine.troubles(), ::testing::Contains(::testing::HasSubstr(R"("out" has been in one call)")));
  taker.catch_up();
  engine.settle();
  EXPECT_THAT(engine.troubles(), ::testing::IsEmpty());
}

}  // namespace
}  // namespace sluice::testing
