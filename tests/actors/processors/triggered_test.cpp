// The form Triggered: sessions that take any of the offered flowfiles. simulation/random_flow_triggered.cpp has it meet
// crashes, reloads and clusters.

#include <gmock/gmock.h>

#include <sluice/actors/admin/store_check.hpp>
#include <sluice/storage/provenance/event_history.hpp>

#include "tests/support/simulated_flow.hpp"
#include "tests/support/triggered_type.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Le;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;
using Kind = Destination::Kind;
using Texts = std::vector<std::string>;

constexpr Destination success = TriggeredType::success;
constexpr Destination other = TriggeredType::other;

std::vector<InputId> ids_of(const TriggerRun& run) {
  std::vector<InputId> ids;
  for (InputId id = run.first_input(); id < run.end_of_inputs(); ++id) ids.push_back(id);
  return ids;
}

/// Gives each input a session of its own, for as long as the run may go on.
TriggeredType::Trigger for_each_input(const std::function<void(TriggerRun&, InputId, const std::string&)>& session) {
  return [session](TriggerRun& run, Step& step) {
    for (const InputId id : ids_of(run)) {
      if (step.room() == 0 || id - run.first_input() == run.max_triggers()) break;
      session(run, id, std::string(run.read(id)));
      run.commit();
    }
  };
}

const TriggeredType::Trigger pass_each =
    for_each_input([](TriggerRun& run, InputId id, const std::string&) { run.take(id, success); });

class TriggeredTest : public ::testing::Test, public SimulatedFlow {
 protected:
  void TearDown() override {
    stop();
    const store::Store store(directory / "data", simulation.environment().files(), store::Store::Access::read_only);
    for (const recovery::Finding& finding : admin::check_store(store, now()).verification.findings)
      ADD_FAILURE() << finding.message;
  }

  void use_flow(std::string_view json) {
    const Catalog catalog = type.catalog();
    flow = parse_flow(json, {.catalog = &catalog, .allow_loose_ends = true});
  }

  /// A flow of the one processor `p`, with these further keys.
  void use(std::string_view keys = {}) {
    use_flow(fmt::format(R"({{"processors": {{"p": {{{} "type": "Triggered"}}}}}})", keys));
  }

  void put(const Texts& contents, std::string_view to = "p") {
    std::vector<Input> inputs;
    for (const std::string& content : contents) inputs.push_back({{{"name", content}}, content});
    engine().send(to, inputs);
  }

  void send(const Texts& contents, std::string_view to = "p") {
    put(contents, to);
    ASSERT_TRUE(engine().settle(1h)) << log.str();
  }

  Texts dead() {
    Texts all;
    for (const DeadLetter& letter : engine().dead_letters())
      all.push_back(letter.flowfile.content().text() + ": " + letter.reason);
    return all;
  }

  /// The kind and the content of each of the processor's provenance events. Stops the engine.
  Texts events() {
    stop();
    Environment& simulated = simulation.environment();
    const store::Store store(directory / "data", simulated.files(), store::Store::Access::read_only);
    Texts all;
    for (const provenance::Event& event : provenance::EventHistory(store, simulated).search({.limit = 100}).events) {
      if (event.header.kind == provenance::EventKind::receive || event.header.processor != "p") continue;
      all.push_back(fmt::format("{} {}", provenance::name_of(event.header.kind), event.after.get("name").text()));
    }
    return all;
  }

  /// The task holds its inputs until it has three, and then sends them on.
  void hold_until_three() {
    type.trigger = [held = std::vector<InputId>()](TriggerRun& run, Step& /*step*/) mutable {
      for (const InputId id : ids_of(run)) held.push_back(id);
      if (held.size() >= 3) {
        for (const InputId id : std::exchange(held, {})) run.take(id, success);
        run.commit();
      }
      run.hold(held, false);
    };
  }

  TimePoint now() { return simulation.environment().now(); }

  TriggeredType type;
};

TEST_F(TriggeredTest, SessionsRouteRemoveFailAndChangeTheirInputs) {
  type.trigger = for_each_input([](TriggerRun& run, InputId id, const std::string& text) {
    if (text == "changed") run.take(id, success).set("mark", "yes");
    if (text == "routed") run.take(id, other);
    if (text == "removed") run.take(id, {.kind = Kind::removed});
    if (text == "failed") run.take(id, {.kind = Kind::failed, .reason = "it is bad"});
  });
  use(R"("terminate": ["success", "other", "failure"],)");
  send({"changed", "routed", "removed", "failed"});
  ASSERT_THAT(contents("p.success"), ElementsAre("changed"));
  EXPECT_EQ(passed["p.success"][0].attributes.at("mark"), "yes");
  EXPECT_THAT(contents("p.other"), ElementsAre("routed"));
  EXPECT_THAT(contents("p.failure"), ElementsAre("failed"));
  EXPECT_THAT(log.str(), HasSubstr("it is bad"));
  EXPECT_EQ(engine().statistics().remaining, 0U);
  EXPECT_THAT(events(), UnorderedElementsAre("ATTRIBUTES_MODIFIED changed", "ROUTE routed", "ROUTE failed",
                                             "DROP changed", "DROP routed", "DROP removed", "DROP failed"));
}

TEST_F(TriggeredTest, InputsThatAreLeftKeepTheirPlaceThroughACrash) {
  bool takes_all = false;
  type.trigger = [&](TriggerRun& run, Step& /*step*/) {
    for (const InputId id : ids_of(run)) {
      if (takes_all || run.read(id).starts_with("x")) run.take(id, success);
    }
    run.commit();
    if (!run.offered().empty() && !takes_all) run.take(run.first_input(), other);  // and never commits it
  };
  use();
  send({"a", "x1", "b", "x2", "c"});
  crash();
  takes_all = true;
  send({"d"});
  EXPECT_THAT(contents("p.success"), ElementsAre("x1", "x2", "a", "b", "c", "d"));
  EXPECT_THAT(contents("p.other"), IsEmpty());
}

TEST_F(TriggeredTest, NewFlowFilesDescendFromTheirParents) {
  type.trigger = [](TriggerRun& run, Step& step) {
    const std::vector<InputId> ids = ids_of(run);
    run.create(std::span(ids).first(1), success).set_content(step.store("child"));
    run.create(std::span(ids).subspan(1), success).set("name", "bundle");
    run.create({}, success).set("name", "new");
    for (const InputId id : ids) run.take(id, {.kind = Kind::removed});
    run.commit();
  };
  use_flow(R"({"processors": {"p": {"type": "Triggered"}, "end": {"type": "Funnel", "disabled": true}},
               "connections": [{"from": "p", "on": "success", "to": "end"}]})");
  send({"a", "b", "c"});
  EXPECT_THAT(contents("p.success"), ElementsAre("child", "", ""));
  EXPECT_THAT(events(), UnorderedElementsAre("FORK a", "JOIN b", "JOIN c", "JOIN bundle", "CREATE new", "DROP a",
                                             "DROP b", "DROP c"));
}

TEST_F(TriggeredTest, AWaitForDescendantsCountsWhatSessionsMake) {
  type.trigger = for_each_input([](TriggerRun& run, InputId id, const std::string&) {
    run.create({&id, 1}, success);
    run.create({&id, 1}, success);
    run.create({}, success);
    run.take(id, {.kind = Kind::removed});
  });
  use_flow(R"({"processors": {"await": {"type": "AwaitDescendants"}, "p": {"type": "Triggered"},
                              "done": {"type": "Funnel", "terminate": "success"}},
               "connections": [{"from": "await", "on": "work", "to": "p"}, {"from": "p", "on": "success", "to": "done"}]})");
  send({"a", "b"}, "await");
  ASSERT_THAT(contents("await.success"), UnorderedElementsAre("a", "b"));
  for (const Input& parent : passed["await.success"]) EXPECT_EQ(parent.attributes.at("descendants.done.success"), "3");
}

TEST_F(TriggeredTest, APenaltyDelaysOnlyItsFlowFile) {
  type.trigger = for_each_input([](TriggerRun& run, InputId id, const std::string& text) {
    run.take(id, {.relationship = success.relationship, .is_penalized = text == "late"});
  });
  use_flow(R"({"processors": {"p": {"type": "Triggered", "penalty": "1 min"}, "end": {"type": "Funnel"}},
               "connections": [{"from": "p", "on": "success", "to": "end"}]})");
  put({"a", "late", "b"});
  simulation.advance(50s);
  EXPECT_THAT(contents("end.success"), ElementsAre("a", "b"));
  simulation.advance(20s);
  EXPECT_THAT(contents("end.success"), ElementsAre("a", "b", "late"));
}

TEST_F(TriggeredTest, ARequeuedInputKeepsItsChangesAndARolledBackOneDoesNot) {
  bool has_rolled_back = false;
  type.trigger = for_each_input([&](TriggerRun& run, InputId id, const std::string& text) {
    if (text == "requeued" && !run.input(id).get("mark")) {
      run.take(id, {.kind = Kind::requeued}).set("mark", "yes");
    } else if (text == "rolled back" && !std::exchange(has_rolled_back, true)) {
      run.take(id, {.kind = Kind::rolled_back, .is_penalized = true}).set("mark", "yes");
    } else {
      run.take(id, run.input(id).get("mark") ? other : success);
    }
  });
  use();
  send({"requeued", "rolled back", "last"});
  EXPECT_THAT(contents("p.success"), ElementsAre("last", "rolled back"));
  EXPECT_THAT(contents("p.other"), ElementsAre("requeued"));
}

TEST_F(TriggeredTest, AFaultySessionIsTriedSinglyAndOnlyTheCulpritBecomesADeadLetter) {
  Texts sessions;
  type.trigger = [&](TriggerRun& run, Step& /*step*/) {
    std::string& all = sessions.emplace_back();
    for (const InputId id : ids_of(run)) {
      all += run.read(id);
      run.take(id, success).set("name", "changed");
    }
    all.find('!') == std::string::npos ? run.commit() : run.fault(ids_of(run), "line 3: boom");
  };
  use();
  send({"a", "!", "b"});
  EXPECT_THAT(sessions, ElementsAre("a!b", "a", "!", "b", "!"));
  EXPECT_THAT(contents("p.success"), ElementsAre("a", "b"));
  ASSERT_THAT(dead(), ElementsAre("!: line 3: boom"));
  EXPECT_EQ(engine().dead_letters()[0].flowfile.get("name").text(), "!");
}

TEST_F(TriggeredTest, AnInputThatIsNeverTakenDoesNotHideAFaultyOne) {
  type.trigger = for_each_input([](TriggerRun& run, InputId id, const std::string& text) {
    if (text == "!") run.fault({&id, 1}, "boom");
    if (text == "a") run.take(id, success);
  });
  use();
  send({"ignored", "!"});
  send({"a"});
  simulation.advance(5s);
  EXPECT_THAT(contents("p.success"), ElementsAre("a"));
  EXPECT_THAT(dead(), ElementsAre("!: boom"));
}

TEST_F(TriggeredTest, AnOutageKeepsTheCommittedSessionsAndBlamesNoFlowFile) {
  int outages = 5;
  type.trigger = for_each_input([&](TriggerRun& run, InputId id, const std::string& text) {
    run.take(id, success);
    if (text == "b" && outages-- > 0) throw Outage("the worker is gone");
  });
  use();
  send({"a", "b", "c"});
  EXPECT_EQ(engine().statistics().processors[0].outage, "the worker is gone");
  simulation.advance(1min);
  EXPECT_THAT(contents("p.success"), ElementsAre("a", "b", "c"));
  EXPECT_THAT(engine().troubles(), IsEmpty());
}

TEST_F(TriggeredTest, RetryRepeatsTheInputAndDropsItsChildren) {
  std::vector<Duration> times;
  type.trigger = for_each_input([&, start = now()](TriggerRun& run, InputId id, const std::string& text) {
    if (text == "bad") times.push_back(now() - start);
    run.create({&id, 1}, text == "bad" ? other : success);
    run.take(id, success);
  });
  use(R"("retry": {"on": "other", "attempts": 2, "backoff": "10 sec"},)");
  send({"bad", "good"});
  EXPECT_THAT(times, ElementsAre(Le(1s), AllOf(Ge(10s), Le(11s)), AllOf(Ge(30s), Le(31s))));
  EXPECT_THAT(contents("p.success"), ElementsAre("", "good", "bad"));
  EXPECT_THAT(contents("p.other"), SizeIs(1));
}

TEST_F(TriggeredTest, BackPressureHoldsItUpAndIsNoTrouble) {
  type.trigger = pass_each;
  use_flow(R"({"processors": {"p": {"type": "Triggered"}, "end": {"type": "Funnel", "disabled": true}},
               "connections": [{"from": "p", "on": "success", "to": "end", "max_count": 2}]})");
  send({"a", "b", "c", "d", "e"});
  simulation.advance(1min);
  EXPECT_THAT(contents("p.success"), ElementsAre("a", "b"));
  EXPECT_THAT(engine().statistics().processors[0].troubles, IsEmpty());
  engine().set_running("end", true);
  engine().settle();
  EXPECT_THAT(contents("end.success"), ElementsAre("a", "b", "c", "d", "e"));
}

TEST_F(TriggeredTest, AScheduleGivesOneTriggerATurn) {
  type.trigger = pass_each;
  sources = Sources::run;
  use(R"("every": "10 sec",)");
  put({"a", "b", "c"});
  simulation.advance(15s);
  EXPECT_THAT(contents("p.success"), ElementsAre("a", "b"));
  simulation.advance(10s);
  EXPECT_THAT(contents("p.success"), SizeIs(3));
}

TEST_F(TriggeredTest, AYieldPausesItForASecond) {
  type.trigger = [](TriggerRun& run, Step& /*step*/) {
    run.take(run.first_input(), success);
    run.commit();
    run.yield();
  };
  use();
  put({"a", "b", "c"});
  simulation.advance(1500ms);
  EXPECT_THAT(contents("p.success"), ElementsAre("a", "b"));
}

TEST_F(TriggeredTest, OneThatTakesNothingIsCalledEverMoreSeldomAndASinglePassEnds) {
  int runs = 0;
  bool works = false;
  type.trigger = [&](TriggerRun& run, Step& step) {
    ++runs;
    if (works) pass_each(run, step);
  };
  use();
  send({"a"});
  EXPECT_THAT(runs, AllOf(Ge(10), Le(20)));
  EXPECT_THAT(engine().troubles(), ElementsAre(HasSubstr("takes none of the flowfiles")));
  works = true;
  simulation.advance(2s);
  EXPECT_THAT(contents("p.success"), ElementsAre("a"));
  EXPECT_THAT(engine().troubles(), IsEmpty());
}

TEST_F(TriggeredTest, ASinglePassEndsIfItAlwaysPutsItsInputBack) {
  int tries = 0;
  type.trigger = for_each_input([&](TriggerRun& run, InputId id, const std::string& text) {
    ++tries;
    run.take(id, {.kind = text == "a" ? Kind::requeued : Kind::rolled_back, .is_penalized = text == "b"});
  });
  use();
  send({"a", "b"});
  EXPECT_THAT(tries, Le(40));
  EXPECT_EQ(engine().statistics().remaining, 2U);
  EXPECT_THAT(engine().troubles(), ElementsAre(HasSubstr("keeps putting its flowfiles back")));
}

TEST_F(TriggeredTest, TheRunAfterASyncFindsTheSessionsOnTheDisk) {
  bool is_synced = false;
  type.trigger = [&](TriggerRun& run, Step& step) {
    is_synced = run.follows_sync();
    pass_each(run, step);
    if (!is_synced) run.await_sync();
  };
  use();
  put({"a"});
  while (!is_synced) ASSERT_TRUE(simulation.step() || simulation.fire_timer());
  crash();
  engine().settle();
  EXPECT_THAT(contents("p.success"), ElementsAre("a"));
  EXPECT_EQ(engine().statistics().remaining, 0U);
}

TEST_F(TriggeredTest, OneThatTriggersWhenEmptyRunsAboutOnceASecondAndKeepsItsState) {
  type.triggers_when_empty = true;
  type.trigger = [](TriggerRun& run, Step& step) {
    EXPECT_TRUE(run.triggers_without_input());
    const std::string count = step.state().get("count").value_or(StoredValue{}).bytes + "i";
    step.state().put("count", {count});
    if (count.size() % 30 == 0) run.create({}, success).set_content(step.store(std::to_string(count.size())));
    run.commit();
  };
  sources = Sources::run;
  use();
  for (const Duration time : {15s, 15s}) {
    EXPECT_THAT(contents("p.success"), IsEmpty());
    engine();
    simulation.advance(time);
    stop();
  }
  EXPECT_THAT(contents("p.success"), ElementsAre("30"));
}

TEST_F(TriggeredTest, HeldInputsAreOfferedAgainAfterACrashAReloadAndAStop) {
  hold_until_three();
  use();
  const std::vector<std::function<void()>> interruptions{[&] { crash(); }, [&] { stop(); },
                                                         [&] {
                                                           flow.nodes[0].definition += " ";
                                                           engine().reload(flow);
                                                         },
                                                         [&] {
                                                           engine().set_running("p", false);
                                                           engine().settle();
                                                           EXPECT_THAT(engine().parked(), IsEmpty());
                                                           engine().set_running("p", true);
                                                         }};
  for (const auto& interrupt : interruptions) {
    passed.clear();
    send({"a"});
    send({"b"});
    EXPECT_TRUE(engine().drain(1h));
    EXPECT_THAT(engine().parked(), SizeIs(2));
    interrupt();
    engine().settle();
    send({"c"});
    EXPECT_THAT(contents("p.success"), ElementsAre("a", "b", "c"));
    EXPECT_EQ(engine().statistics().remaining, 0U);
  }
}

TEST_F(TriggeredTest, ATaskThatHasLostItsSessionsIsOfferedTheHeldInputsAgain) {
  bool has_held = false;
  type.trigger = [&](TriggerRun& run, Step& step) {
    if (has_held) pass_each(run, step);
    run.hold(std::exchange(has_held, true) ? std::vector<InputId>() : ids_of(run), false);
  };
  use();
  send({"a", "b"});
  simulation.advance(2s);
  EXPECT_THAT(contents("p.success"), ElementsAre("a", "b"));
}

TEST_F(TriggeredTest, HoldingNeedsASingleTask) {
  hold_until_three();
  use(R"("tasks": 2,)");
  send({"a"});
  EXPECT_THAT(engine().statistics().processors[0].outage, HasSubstr(R"(set its "tasks" to 1)"));
}

TEST_F(TriggeredTest, EachTaskHasItsOwnObjectWhichAStopDestroys) {
  std::vector<std::weak_ptr<int>> objects;
  type.trigger = [&, own = std::shared_ptr<int>()](TriggerRun& run, Step& step) mutable {
    if (!own) objects.push_back(own = std::make_shared<int>());
    pass_each(run, step);
  };
  use_flow(R"({"processors": {"in": {"type": "Funnel"}, "p": {"type": "Triggered", "tasks": 2}},
               "connections": [{"from": "in", "on": "success", "to": "p"}]})");
  for (int round = 0; round < 2; ++round) send({"a", "b", "c", "d"}, "in");
  EXPECT_THAT(contents("p.success"), SizeIs(8));
  EXPECT_THAT(objects, AllOf(SizeIs(2), Each(::testing::Property(&std::weak_ptr<int>::expired, false))));
  engine().set_running("p", false);
  engine().settle();
  EXPECT_THAT(objects, Each(::testing::Property(&std::weak_ptr<int>::expired, true)));
}

TEST_F(TriggeredTest, AnIdThatIsUnknownOrSettledIsRefused) {
  type.trigger = [](TriggerRun& run, Step& /*step*/) {
    EXPECT_THROW(run.take(run.end_of_inputs(), success), Error);
    run.take(run.first_input(), success);
    EXPECT_THROW(run.take(run.first_input(), success), Error);
    run.commit();
    EXPECT_THROW(run.take(run.first_input(), success), Error);
  };
  use();
  send({"a"});
  EXPECT_THAT(contents("p.success"), ElementsAre("a"));
}

}  // namespace
}  // namespace sluice::testing
