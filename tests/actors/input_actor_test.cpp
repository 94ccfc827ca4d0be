#include <mutex>
#include <string>
#include <vector>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <gmock/gmock.h>

#include <sluice/actors/to_actor.hpp>

#include "tests/actors/embedded_flow.hpp"
#include "tests/support/scratch_directory.hpp"

namespace sluice::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;

/// What the application's actor has heard, in order.
class Events {
 public:
  void add(std::string event) {
    const std::lock_guard lock(mutex_);
    events_.push_back(std::move(event));
  }

  std::vector<std::string> all() const {
    const std::lock_guard lock(mutex_);
    return events_;
  }

  bool reach(std::size_t count) const {
    return eventually([&] { return all().size() >= count; }, std::chrono::seconds(30));
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> events_;
};

/// Monitors the input, and makes all its requests at once: one for each number from `first`.
class Sender final : public caf::event_based_actor {
 public:
  Sender(caf::actor_config& config, caf::actor input, std::size_t first, std::size_t count, Events* events)
      : caf::event_based_actor(config), input_(std::move(input)), first_(first), count_(count), events_(events) {}

  caf::behavior make_behavior() override {
    monitor(input_);
    set_down_handler([this](const caf::down_msg& down) {
      events_->add(down.reason ? "crashed" : "down");
      quit();
    });
    for (std::size_t number = first_; number < first_ + count_; ++number) {
      request(input_, caf::infinite, numbered(1, number))
          .then([this](caf::ok_atom) { events_->add("durable"); },
                [this](const caf::error& error) {
                  events_->add(error == caf::sec::unavailable_or_would_block ? "refused" : "failed");
                });
    }
    return {[](caf::ok_atom) {}};
  }

 private:
  caf::actor input_;
  std::size_t first_;
  std::size_t count_;
  Events* events_;
};

class InputActor : public ::testing::Test {
 protected:
  void start(Flow flow, std::vector<OutputPort> outputs = {}) {
    engine.emplace(std::move(flow), EngineOptions{.data_directory = scratch / "data",
                                                  .inputs = {"in"},
                                                  .outputs = std::move(outputs),
                                                  .actor_system = &system});
    input = input_actor(system, engine->input("in"));
  }

  /// Flowfile 0 fills the queue and flowfile 1 the port's buffer, so all that the actor gets must wait.
  void start_under_back_pressure() {
    start(pipe_of(1), {taker.port()});
    engine->input("in").send(numbered(1)).get();
    engine->input("in").send(numbered(1, 1));
  }

  Events events;
  Taker taker{false};
  const ScratchDirectory scratch;
  caf::actor_system_config config;
  caf::actor_system system{config};
  caf::actor input;
  std::optional<Engine> engine;
};

TEST_F(InputActor, RespondsWhenTheFlowFilesWouldOutlastACrash) {
  start(pipe_of());
  const caf::actor sender = system.spawn<Sender>(input, 0U, 3U, &events);
  ASSERT_TRUE(events.reach(3));
  EXPECT_THAT(events.all(), Each("durable"));
  engine->abandon();

  taker.catch_up();
  start(pipe_of(), {taker.port()});
  engine->settle();
  EXPECT_EQ(taker.contents(), numerals(3));
}

TEST_F(InputActor, HoldsABoundedNumberOfRequestsUnderBackPressureAndKeepsTheirOrder) {
  start_under_back_pressure();
  const caf::actor sender = system.spawn<Sender>(input, 2U, max_waiting_requests + 2, &events);
  ASSERT_TRUE(events.reach(2));
  EXPECT_THAT(events.all(), ElementsAre("refused", "refused"));

  taker.catch_up();
  ASSERT_TRUE(events.reach(max_waiting_requests + 2));
  EXPECT_THAT(events.all(), Contains("durable").Times(static_cast<int>(max_waiting_requests)));
  engine->settle();
  EXPECT_EQ(taker.contents(), numerals(max_waiting_requests + 2));
}

TEST_F(InputActor, FailsTheRequestsThatWaitAndThenGoesDownWhenTheEngineStops) {
  start_under_back_pressure();
  const caf::actor sender = system.spawn<Sender>(input, 2U, max_waiting_requests + 1, &events);
  ASSERT_TRUE(events.reach(1));
  engine->stop();
  ASSERT_TRUE(events.reach(max_waiting_requests + 2));
  EXPECT_THAT(events.all(), Contains("failed").Times(static_cast<int>(max_waiting_requests)));
  EXPECT_EQ(events.all().back(), "down");
}

TEST_F(InputActor, OutlivesAReload) {
  start(pipe_of());
  engine->reload(pipe_of(500));
  const caf::actor sender = system.spawn<Sender>(input, 0U, 1U, &events);
  ASSERT_TRUE(events.reach(1));
  EXPECT_THAT(events.all(), ElementsAre("durable"));
}

TEST_F(InputActor, GoesDownAtOnceIfTheEngineHasStopped) {
  start(pipe_of());
  engine->stop();
  const caf::actor sender = system.spawn<Sender>(input_actor(system, engine->input("in")), 0U, 0U, &events);
  ASSERT_TRUE(events.reach(1));
  EXPECT_THAT(events.all(), ElementsAre("down"));
}

}  // namespace
}  // namespace sluice::testing
