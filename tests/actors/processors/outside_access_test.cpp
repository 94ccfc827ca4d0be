// Processors of other forms than sinks that wait for a server.

#include <future>

#include <gmock/gmock.h>

#include <sluice/flows/sdk/step.hpp>
#include <sluice/storage/provenance/event_history.hpp>

#include "tests/support/simulated_flow.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// The type `Call` runs a script for each flowfile. `Query` sends ten rows for each, from a cursor.
class OutsideAccessTest : public ::testing::Test, public SimulatedFlow {
 protected:
  struct Call final : Plain {
    explicit Call(OutsideAccessTest& owner) : test(owner) {}
    OutsideAccess outside_access() const override { return test.access; }
    Relationship process(FlowFile& flowfile, Step& step) const override {
      test.script(flowfile, step);
      return {0};
    }
    OutsideAccessTest& test;
  };

  struct Cursor final : Resumable::Job {
    Cursor(OutsideAccessTest& owner, int first) : test(owner), next(first) {
      test.opened_at.push_back(first);
      test.most_open = std::max(test.most_open, ++test.open);
    }
    ~Cursor() override { --test.open; }
    std::optional<Relationship> resume(FlowFile& flowfile, Step& step) override {
      for (; next < 10 && step.room() > 0; ++next) {
        test.script(flowfile, step);
        FlowFile row = step.create();
        row.set_content(step.store(std::to_string(next)));
        step.send(row, {0});
      }
      return next == 10 ? std::optional(Relationship{1}) : std::nullopt;
    }
    std::string position() const override { return std::to_string(next); }
    OutsideAccessTest& test;
    int next;
  };

  struct Query final : Resumable {
    explicit Query(OutsideAccessTest& owner) : test(owner) {}
    OutsideAccess outside_access() const override { return test.access; }
    std::unique_ptr<Job> begin(const FlowFile& /*flowfile*/, std::string_view position, Step& /*step*/) const override {
      return std::make_unique<Cursor>(test, position.empty() ? 0 : std::stoi(std::string(position)));
    }
    OutsideAccessTest& test;
  };

  OutsideAccessTest() {
    catalog.add({.type = "Call", .relationships = {{"success"}}, .create = [this](sluice::Setup&) {
                   return std::make_unique<Call>(*this);
                 }});
    catalog.add({.type = "Query", .relationships = {{"rows"}, {"original"}}, .create = [this](sluice::Setup&) {
                   return std::make_unique<Query>(*this);
                 }});
    use(R"({"processors": {"call": {"type": "Call", "terminate": "success"}}})");
  }
  ~OutsideAccessTest() override { stop(); }

  void use(std::string_view json) { flow = parse_flow(json, {.catalog = &catalog, .allow_loose_ends = true}); }

  /// The rows wait before `out`, which has room for four.
  void use_query(std::string_view keys = "") {
    use(fmt::format(R"({{"processors": {{"in": {{"type": "Funnel"}}, "out": {{"type": "Funnel", "disabled": true}},
                                        "query": {{"type": "Query", "terminate": "original", {}}}}},
        "connections": [{{"from": "in", "on": "success", "to": "query"}},
                        {{"from": "query", "on": "rows", "to": "out", "max_count": 4}}]}})",
                    keys));
  }

  std::string finish_query() {
    engine().set_running("out", true);
    engine().settle();
    std::string rows;
    for (const std::string& row : contents("out.success")) rows += row;
    return rows;
  }

  Catalog catalog = Catalog::built_in();
  OutsideAccess access = OutsideAccess::reads;
  std::function<void(FlowFile&, Step&)> script = [](FlowFile&, Step&) {};
  std::vector<int> opened_at;
  int open = 0;
  int most_open = 0;
};

TEST_F(OutsideAccessTest, OnlyAProcessorThatWritesWaitsForItsInputToBeSynced) {
  for (const OutsideAccess kind : {OutsideAccess::reads, OutsideAccess::writes}) {
    access = kind;
    bool is_called = false;
    script = [&](FlowFile&, Step&) { is_called = true; };
    engine().send("call", {{}});
    while (!is_called) ASSERT_TRUE(simulation.step());
    crash();
    is_called = false;
    engine().settle();
    EXPECT_EQ(is_called, kind == OutsideAccess::writes);  // only a committed flowfile comes again
    stop();
  }
}

TEST_F(OutsideAccessTest, AProcessorThatWritesIsCalledForEachSibling) {
  access = OutsideAccess::writes;
  int calls = 0;
  script = [&](FlowFile&, Step&) { ++calls; };
  engine().send("call", std::vector<Input>(20));
  engine().settle();
  EXPECT_EQ(calls, 20);
}

TEST_F(OutsideAccessTest, AReadThatHangsHoldsUpNeitherThePoolNorAReloadAndCanBeTerminated) {
  use(R"({"settings": {"threads": 1}, "processors": {"call": {"type": "Call", "terminate": "success"},
                                                     "other": {"type": "Funnel", "terminate": "success"}}})");
  std::promise<void> hangs;
  std::promise<void> goes_on;
  std::atomic<int> calls = 0;
  script = [&](FlowFile&, Step&) {
    if (++calls > 1) return;
    hangs.set_value();
    goes_on.get_future().wait();
  };
  Engine real(flow, {.data_directory = directory / "data"});
  real.send("call", {{}});
  hangs.get_future().wait();
  real.send("other", {{}});
  EXPECT_THAT(real.reload(flow).restarted, ::testing::IsEmpty());
  real.terminate("call");
  EXPECT_TRUE(real.settle(1min));
  EXPECT_EQ(real.statistics().remaining, 1U);
  real.set_running("call", true);
  EXPECT_TRUE(real.settle(1min));
  goes_on.set_value();
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(real.statistics().remaining, 0U);
}

TEST_F(OutsideAccessTest, AJobKeepsItsCursorThroughBackPressureAStopAndAReload) {
  use_query();
  feed("query");
  EXPECT_EQ(open, 1);
  engine().set_running("query", false);
  engine().reload(flow);
  engine().set_running("query", true);
  EXPECT_EQ(finish_query(), "0123456789");
  EXPECT_THAT(opened_at, ElementsAre(0));
}

TEST_F(OutsideAccessTest, AJobClosesItsCursorAtTerminateAndGoesOnFromItsPosition) {
  use_query();
  feed("query");
  engine().terminate("query");
  engine().settle();
  EXPECT_EQ(open, 0);
  engine().set_running("query", true);
  EXPECT_EQ(finish_query(), "0123456789");
  EXPECT_THAT(opened_at, ElementsAre(0, 4));
}

TEST_F(OutsideAccessTest, AJobGoesOnFromItsPositionAfterAChangeAndAnOutage) {
  use_query();
  feed("query");
  use_query(R"("tasks": 2)");
  EXPECT_THAT(engine().reload(flow).restarted, ElementsAre("query"));
  EXPECT_EQ(open, 0);
  script = [calls = 0](FlowFile&, Step&) mutable {
    if (++calls == 2) throw Outage("the connection was cut");
  };
  EXPECT_EQ(finish_query(), "0123456789");
  EXPECT_THAT(opened_at, ElementsAre(0, 4, 4));
}

TEST_F(OutsideAccessTest, ATaskFinishesOneJobBeforeItBeginsThatOfAnotherInput) {
  use_query();
  feed("query");
  feed("in");
  EXPECT_EQ(finish_query(), "01234567890123456789");
  EXPECT_EQ(most_open, 1);
}

TEST_F(OutsideAccessTest, WhatAnActionAfterTheCommitThrowsIsOnlyLogged) {
  int actions = 0;
  script = [&](FlowFile&, Step& step) {
    step.after_commit([] { throw std::runtime_error("a library's own exception"); });
    step.after_commit([&] { ++actions; });
  };
  feed("call");
  EXPECT_EQ(actions, 1);
  EXPECT_THAT(log.str(), HasSubstr("a library's own exception"));
  EXPECT_FALSE(engine().failure());
}

TEST_F(OutsideAccessTest, ActionsOnAbortRunLastFirstAndOnlyForACallThatIsUndone) {
  std::string order;
  script = [&, calls = 0](FlowFile&, Step& step) mutable {
    step.on_abort([&] { order += 'a'; });
    step.on_abort([] { throw Error("logged"); });
    step.on_abort([&] { order += 'b'; });
    if (++calls == 2) throw Outage("down");
  };
  engine().send("call", {{}, {}});
  engine().settle();
  EXPECT_EQ(order, "ba");
  EXPECT_EQ(passed["call.success"].size(), 2U);
}

TEST_F(OutsideAccessTest, EachFlowFileHasTheTransitUriThatWasSetWhenItWasSent) {
  script = [](FlowFile& flowfile, Step& step) {
    step.set_transit_uri(flowfile.content().text());
    if (flowfile.get("fetches")) flowfile.set_content(step.store("answer"));
  };
  engine().send("call", {{{}, "db://a"}, {{}, "db://a"}, {{}, ""}, {{{"fetches", "yes"}}, "db://b"}, {{}, "db://c"}});
  engine().settle();
  std::vector<std::string> events;
  const auto store = engine().store_to_read();
  for (const provenance::Event& event :
       provenance::EventHistory(*store, simulation.environment())
           .search({.kinds = {provenance::EventKind::send, provenance::EventKind::fetch}})
           .events) {
    events.push_back(fmt::format("{} {}", provenance::name_of(event.header.kind), event.header.details));
  }
  EXPECT_THAT(events, ElementsAre("SEND db://a", "SEND db://a", "FETCH db://b", "SEND db://c"));
}

}  // namespace
}  // namespace sluice::testing
