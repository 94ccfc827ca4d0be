#include <atomic>

#include <tests/actors/embedded_flow.hpp>
#include <tests/support/intercepted_files.hpp>

#include <sluice/flows/os/environment.hpp>

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using ::testing::UnorderedElementsAreArray;

class FaultyEnvironment : public SystemEnvironment {
 public:
  FaultyEnvironment() {
    files_.before = [this](std::string_view operation, const std::string& path) {
      if (operation != "sync" || path.find("/content/") == std::string::npos) return;
      while (holds_syncs) std::this_thread::sleep_for(1ms);
      if (fails_a_sync.exchange(false)) throw FileError("sync", path, EIO);
    };
  }
  FileSystem& files() override { return files_; }

  std::atomic<bool> holds_syncs = false;
  std::atomic<bool> fails_a_sync = false;

 private:
  InterceptedFiles files_;
};

class PortsTest : public ::testing::Test {
 protected:
  EngineOptions options(std::vector<OutputPort> outputs = {}) {
    return {.data_directory = scratch / "data", .inputs = {"in"}, .outputs = std::move(outputs), .environment = &disk};
  }

  OutputPort signalling_for_ever() {
    return {"out", [this](const Handover& handover) {
              for (has_begun = true;;) handover.engine().notify({.signal = {.id = "again"}});
            }};
  }

  std::atomic<bool> has_begun = false;
  ScratchDirectory scratch;
  FaultyEnvironment disk;
  Taker taker;
  Taker hoarder{false};
};

TEST_F(PortsTest, CarryFlowfilesInOrderWithTheirAttributes) {
  Engine engine(pipe_of(100), options({hoarder.port()}));
  engine.input("in").send({{{{"colour", "red"}}, "0"}}).get();
  ASSERT_TRUE(hoarder.gets(1));
  EXPECT_EQ(hoarder.held().at(0).flowfiles().at(0).get("colour").text(), "red");

  hoarder.catch_up();
  engine.input("in").send(numbered(6000, 1));
  for (std::size_t next = 6001; next < 6200; ++next) engine.input("in").send(numbered(1, next));
  engine.settle();
  EXPECT_EQ(hoarder.contents(), numerals(6200));
  const Statistics statistics = engine.statistics();
  EXPECT_EQ(statistics.remaining, 0);
  EXPECT_LE(statistics.queues.at(0).peak_count, 100);
  EXPECT_EQ(statistics.processors.at(1).taken.count, 6200);
}

TEST_F(PortsTest, TakeSendsFromSeveralThreads) {
  Engine engine(pipe_of(50), options({taker.port(20, 3)}));
  {
    std::vector<std::jthread> senders;
    for (std::size_t first = 0; first < 1000; first += 250) {
      senders.emplace_back([&, first] {
        for (std::size_t next = first; next < first + 250; next += 5) engine.input("in").send(numbered(5, next));
      });
    }
  }
  engine.settle();
  std::vector<std::string> expected = numerals(1000);
  std::vector<std::string> seen = taker.contents();
  std::ranges::sort(expected);
  std::ranges::sort(seen);
  EXPECT_EQ(seen, expected);
}

TEST_F(PortsTest, RefuseThenBlockUnderBackPressureAndGoOnWithRoom) {
  Engine engine(pipe_of(10), options({hoarder.port()}));
  InputPort& in = engine.input("in");
  in.send(numbered(10)).get();
  std::future<void> buffered = in.send(numbered(10, 10));
  std::vector<Input> more = numbered(1, 20);
  EXPECT_FALSE(in.try_send(more));
  EXPECT_FALSE(in.try_send(more, 100ms));
  EXPECT_FALSE(in.try_send(more, [](const std::exception_ptr&) { ADD_FAILURE(); }));
  auto blocked = std::async(std::launch::async, [&] { in.send(more).get(); });
  EXPECT_EQ(blocked.wait_for(100ms), std::future_status::timeout);
  EXPECT_EQ(buffered.wait_for(0s), std::future_status::timeout);

  hoarder.catch_up();
  blocked.get();
  buffered.get();
  engine.settle();
  EXPECT_EQ(hoarder.contents(), numerals(21));
}

TEST_F(PortsTest, HoldInputBackWhileTheDiskBudgetIsFull) {
  const Flow flow = FlowBuilder()
                        .input("in")
                        .output("out")
                        .connect("in", "out")
                        .set("settings", Json::object({{"disk", "8 MB"}}))
                        .build();
  Engine engine(flow, options({hoarder.port()}));
  const auto megabyte = [&] { return engine.input("in").send({{.content = std::string(1 << 20, 'x')}}); };
  std::size_t sent = 1;
  std::future<void> last = megabyte();
  for (; sent < 20 && (last.wait_for(1s) == std::future_status::ready || engine.troubles().empty()); ++sent) {
    last = megabyte();
  }
  EXPECT_LT(sent, 20);
  hoarder.catch_up();
  last.get();
  EXPECT_TRUE(hoarder.gets(sent));
}

TEST_F(PortsTest, NeitherConfirmNorHandOverBeforeTheSync) {
  Engine engine(pipe_of(), options({taker.port()}));
  disk.holds_syncs = true;
  std::atomic<int> confirmations = 0;
  std::vector<Input> inputs = numbered(3);
  EXPECT_TRUE(engine.input("in").try_send(inputs, [&](const std::exception_ptr& it) { confirmations += it ? 10 : 1; }));
  EXPECT_TRUE(inputs.empty());
  EXPECT_TRUE(eventually([&] { return engine.statistics().committing_since.has_value(); }));
  std::this_thread::sleep_for(100ms);
  EXPECT_EQ(confirmations, 0);
  EXPECT_TRUE(taker.contents().empty());

  disk.holds_syncs = false;
  engine.settle();
  EXPECT_EQ(confirmations, 1);
  EXPECT_EQ(taker.contents(), numerals(3));
}

TEST_F(PortsTest, TellOfAFailedCommitAndThenWorkAgain) {
  Engine engine(pipe_of(), options({hoarder.port()}));
  engine.input("in").send(numbered(1)).get();
  ASSERT_TRUE(hoarder.gets(1));
  disk.fails_a_sync = true;
  EXPECT_THROW(engine.input("in").send(numbered(1, 1)).get(), Outage);

  engine.input("in").send(numbered(1, 1)).get();
  hoarder.catch_up();
  engine.settle();
  EXPECT_THAT(hoarder.contents(), ElementsAre("0", "0", "1"));
  EXPECT_EQ(hoarder.uuids().at(0), hoarder.uuids().at(1));
  EXPECT_EQ(engine.statistics().restarts, 1);
}

TEST_F(PortsTest, OfferAgainAfterAStopOrACrashWhatWasNotAcknowledged) {
  {
    Engine engine(pipe_of(), options({hoarder.port(2)}));
    engine.input("in").send(numbered(5)).get();
    ASSERT_TRUE(hoarder.gets(2));
    std::jthread([&] { hoarder.held().at(0).acknowledge(); }).join();
    ASSERT_TRUE(hoarder.gets(4));
    engine.stop();
    EXPECT_TRUE(engine.bulletins().empty());
  }
  hoarder.held().at(1).acknowledge();  // too late
  Taker crashing(false);
  {
    Engine engine(pipe_of(), options({crashing.port()}));
    ASSERT_TRUE(crashing.gets(3));
    engine.abandon();
  }
  Engine engine(pipe_of(), options({taker.port()}));
  engine.settle();
  EXPECT_THAT(taker.contents(), ElementsAre("2", "3", "4"));
  EXPECT_EQ(taker.uuids(), crashing.uuids());
  EXPECT_EQ(taker.uuids().at(0), hoarder.uuids().at(2));
}

TEST_F(PortsTest, BoundWhatIsNotAcknowledged) {
  Engine engine(pipe_of(), options({hoarder.port(7, 3)}));
  engine.input("in").send(numbered(300)).get();
  ASSERT_TRUE(hoarder.gets(21));
  EXPECT_FALSE(engine.settle(200ms));
  EXPECT_EQ(hoarder.held().size(), 3);
  EXPECT_EQ(hoarder.contents().size(), 21);
  hoarder.catch_up();
  engine.settle();
  EXPECT_THAT(hoarder.contents(), UnorderedElementsAreArray(numerals(300)));
}

TEST_F(PortsTest, OfferAgainWhatIsRefusedDroppedOrThrownAt) {
  std::vector<Uuid> seen;
  const auto take = [&](const Handover& handover) {
    seen.push_back(handover.flowfiles().at(0).uuid());
    if (seen.size() == 1) handover.refuse("the till is shut");
    if (seen.size() == 2) throw std::runtime_error("out of paper");
    if (seen.size() == 4) handover.acknowledge();
  };
  Engine engine(pipe_of(), options({{"out", take}}));
  engine.input("in").send(numbered(1));
  engine.settle();
  EXPECT_EQ(seen, std::vector(4, seen.at(0)));
  EXPECT_EQ(engine.statistics().remaining, 0);
  std::vector<std::string> messages;
  for (const Bulletin& bulletin : engine.bulletins()) messages.push_back(bulletin.message);
  EXPECT_THAT(messages, ElementsAre(HasSubstr("the till is shut"), HasSubstr("out of paper"),
                                    HasSubstr("without acknowledging")));
}

TEST_F(PortsTest, AnApplicationCatchesEveryFailureAsAnError) {
  Engine engine(pipe_of(), options());
  InputPort& in = engine.input("in");
  in.send(numbered(1)).get();
  disk.fails_a_sync = true;
  EXPECT_THAT([&] { in.send(numbered(1)).get(); }, ThrowsMessage<Error>(HasSubstr("send them again")));

  engine.stop();
  const auto stopped = ThrowsMessage<Error>(HasSubstr("the engine is"));
  EXPECT_THAT([&] { in.send(numbered(1)); }, stopped);
  EXPECT_THAT([&] { engine.settle(); }, stopped);
  EXPECT_THAT([&] { engine.drain(); }, stopped);
  EXPECT_THAT([&] { engine.notify({.signal = {.id = "go"}}); }, stopped);
  EXPECT_THAT([&] { engine.settle(); }, ThrowsMessage<std::exception>(HasSubstr("the engine is")));
}

TEST_F(PortsTest, StopStoresWhatHasRoomAndFailsTheRest) {
  {
    Engine engine(pipe_of(10), options());
    InputPort& in = engine.input("in");
    std::future<void> fitting = in.send(numbered(10));
    std::future<void> buffered = in.send(numbered(10, 10));
    auto blocked = std::async(std::launch::async, [&] { in.send(numbered(1)); });
    engine.stop();
    fitting.get();
    EXPECT_THROW(buffered.get(), Outage);
    EXPECT_THROW(blocked.get(), Stopped);
  }
  Engine(pipe_of(), options()).input("in").send(numbered(5, 10));
  Engine engine(pipe_of(), options({taker.port()}));
  engine.settle();
  EXPECT_EQ(taker.contents(), numerals(15));
}

TEST_F(PortsTest, StopStoresASendThatBackPressureOnlySlows) {
  Engine engine(pipe_of(100), options({taker.port()}));
  std::future<void> sent = engine.input("in").send(numbered(300));
  engine.stop();
  EXPECT_NO_THROW(sent.get());
}

TEST_F(PortsTest, ACallbackMayCallTheEngineFromTheVeryStart) {
  Engine(pipe_of(), options()).input("in").send(numbered(1)).get();
  for (int start = 0; start < 20; ++start) {
    std::atomic<std::uint64_t> seen = 0;
    const auto take = [&](const Handover& handover) { seen = handover.engine().statistics().remaining; };
    const Engine engine(pipe_of(), options({{"out", take}}));
    ASSERT_TRUE(eventually([&] { return seen == 1; }));
  }
}

TEST_F(PortsTest, AReloadIsNotHeldUpByACallbackThatSignals) {
  Engine engine(pipe_of(), options({signalling_for_ever()}));
  engine.input("in").send(numbered(1));
  ASSERT_TRUE(eventually([&] { return has_begun.load(); }));
  Flow next = pipe_of();
  next.settings.memory = mebibytes(32);
  EXPECT_THAT(engine.reload(next).restarted, ElementsAre("in", "out"));
}

TEST_F(PortsTest, SettleWaitsForAsLongAsItIsToldAndNotPastAnAbandonedEngine) {
  Engine engine(pipe_of(), options({taker.port()}));
  engine.input("in").send(numbered(1));
  EXPECT_TRUE(engine.settle(Duration::max()));
  engine.abandon();
  EXPECT_THROW(engine.settle(), Stopped);
}

TEST_F(PortsTest, AnEngineMayEndOnAnotherThreadOrAfterMain) {
  auto engine = std::make_unique<Engine>(pipe_of(), options());
  std::jthread([&] { engine.reset(); }).join();

  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave_one_running = [&] {
    static std::unique_ptr<Engine> global;
    global = std::make_unique<Engine>(pipe_of(), EngineOptions{.data_directory = scratch / "data", .inputs = {"in"}});
    global->input("in").send(numbered(1)).get();
    std::filesystem::remove_all(scratch / "");
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): that is what is tested
  };
  EXPECT_EXIT(leave_one_running(), ::testing::ExitedWithCode(0), "");
}

TEST_F(PortsTest, StopDoesNotWaitForACallbackThatSignals) {
  Engine engine(pipe_of(), options({signalling_for_ever()}));
  engine.input("in").send(numbered(1));
  ASSERT_TRUE(eventually([&] { return has_begun.load(); }));
  engine.stop();
  EXPECT_EQ(engine.statistics().remaining, 1);
}

TEST_F(PortsTest, OutlastAReloadWithAHandoverUnanswered) {
  Engine engine(pipe_of(), options({hoarder.port()}));
  engine.input("in").send(numbered(1));
  ASSERT_TRUE(hoarder.gets(1));
  FlowBuilder wider;
  wider.input("in").output("out").connect("in", "out").processor("copy", "Funnel", {}, {{"terminate", "success"}});
  EXPECT_TRUE(engine.reload(wider.connect("in", "copy").build()).restarted.empty());
  EXPECT_THAT([&] { engine.reload(FlowBuilder().input("in").output("end").connect("in", "end").build()); },
              ThrowsMessage<Error>(HasSubstr(R"("out" is not one of the flow's "outputs")")));

  hoarder.catch_up();
  engine.input("in").send(numbered(1, 1));
  engine.settle();
  engine.reload(wider.set("settings", Json::object({{"memory", "32 MB"}})).build());
  engine.input("in").send(numbered(1, 2));
  engine.settle();
  EXPECT_EQ(hoarder.contents(), numerals(3));
}

TEST_F(PortsTest, ALoneFlowfileWaitsForNoTimer) {
  std::promise<void> arrived;
  const auto take = [&](const Handover& handover) {
    handover.acknowledge();
    std::exchange(arrived, {}).set_value();
  };
  Engine engine(pipe_of(), options({{"out", take}}));
  auto fastest = std::chrono::steady_clock::duration::max();
  for (int round = 0; round < 200 && fastest > 20ms; ++round) {
    const std::future<void> arrival = arrived.get_future();
    const auto start = std::chrono::steady_clock::now();
    engine.input("in").send(numbered(1));
    arrival.wait();
    fastest = std::min(fastest, std::chrono::steady_clock::now() - start);
  }
  // The committer's timer is 50 ms.
  EXPECT_LE(fastest, 20ms);
}

TEST_F(PortsTest, RefuseOptionsThatDoNotFitTheFlow) {
  const auto refusal = [&](const Flow& flow, EngineOptions given) {
    try {
      Engine(flow, std::move(given)).input("other");
    } catch (const Error& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  EngineOptions misspelt = options();
  misspelt.inputs = {"inn"};
  EngineOptions once = options();
  once.sources = Sources::single_pass;
  const Flow guarded =
      FlowBuilder().input("in").output("out").connect("in", "out").set("concurrency", "one_flowfile").build();
  EXPECT_THAT(refusal(pipe_of(), misspelt), HasSubstr(R"(choose from "in")"));
  EXPECT_THAT(refusal(pipe_of(), once), HasSubstr("needs Sources::run"));
  EXPECT_THAT(refusal(guarded, options()), HasSubstr("give that to a group"));
  EXPECT_THAT(refusal(pipe_of(), options({{"out"}})), HasSubstr("needs a function"));
  EXPECT_THAT(refusal(pipe_of(), options({taker.port(0)})), HasSubstr("max_flowfiles"));
  EXPECT_THAT(refusal(pipe_of(), options({taker.port(1, 0)})), HasSubstr("max_handovers"));
  EXPECT_THAT(refusal(pipe_of(), options({taker.port(), taker.port()})), HasSubstr("twice"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "data"));
  EXPECT_THAT(refusal(pipe_of(), options()), HasSubstr("name it in EngineOptions::inputs"));
}

TEST_F(PortsTest, ASignalFromTheApplicationIsDurableAndReleasesAWait) {
  const Flow flow = FlowBuilder()
                        .input("in")
                        .processor("wait", "Wait", {{"Release Signal Identifier", "go"}, {"Target Signal Count", 3}})
                        .output("out")
                        .connect("in", "wait")
                        .connect("wait", "success", "out")
                        .build();
  {
    Engine engine(flow, options());
    engine.input("in").send(numbered(1)).get();
    engine.notify({.signal = {.id = "go"}, .delta = 2, .attributes = {{"by", "hand"}}});
    engine.abandon();
    EXPECT_THROW(engine.notify({.signal = {.id = "go"}}), Stopped);
  }
  Engine engine(flow, options({hoarder.port()}));
  engine.settle();
  EXPECT_EQ(engine.parked().size(), 1);
  EXPECT_THROW(engine.notify({}), Error);
  engine.notify({.signal = {.id = "go"}});
  ASSERT_TRUE(hoarder.gets(1));
  const FlowFile released = hoarder.held().at(0).flowfiles().at(0);
  EXPECT_EQ(released.get("by").text(), "hand");
  EXPECT_EQ(released.get("wait.counter.default").text(), "3");
}

}  // namespace
}  // namespace sluice::testing
