// Flows whose flowfiles grow, on a disk that holds only a few of them.

#include "tests/support/small_disk.hpp"

#include <gmock/gmock.h>

#include "tests/support/simulated_flow.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr std::uint64_t disk_bytes = 12'000'000;

/// Replaces the content by as many kilobytes as the expression says.
std::string writer_of(std::string_view kilobytes, std::string_view more = "") {
  return fmt::format(R"({{"type": "ReplaceText", {} "properties": {{"Replacement Strategy": "Always Replace",
    "Evaluation Mode": "Entire text", "Replacement Value": "${{literal('x'):repeat(1000):repeat({})}}"}}}})",
                     more, kilobytes);
}

class OnASmallDisk : public ::testing::Test {
 protected:
  explicit OnASmallDisk(std::uint64_t seed = 1) : run({}, seed) { run.environment = &disk; }
  ~OnASmallDisk() override { run.stop(); }

  void send(std::string_view processor, const std::vector<std::string>& sizes) {
    std::vector<Input> inputs;
    inputs.reserve(sizes.size());
    for (const std::string& size : sizes)
      inputs.push_back({{{"filename", std::to_string(inputs.size())}, {"size", size}}, "x"});
    run.engine().send(processor, inputs);
  }

  std::vector<std::string> names(const std::string& port) {
    std::vector<std::string> all;
    for (const Input& flowfile : run.passed[port]) all.push_back(flowfile.attributes.at("filename"));
    return all;
  }

  std::vector<std::string> troubles_of(std::size_t processor) {
    return run.engine().statistics().processors.at(processor).troubles;
  }

  void load_chain(std::string_view more_of_last = "") {
    run.load(fmt::format(R"({{"processors": {{"first": {}, "second": {}, "last": {}}}, "connections": [
      {{"from": "first", "on": "success", "to": "second"}}, {{"from": "second", "on": "success", "to": "last"}}]}})",
                         writer_of("500"), writer_of("1000"), writer_of("3000", more_of_last)));
  }

  SimulatedFlow run;
  SmallDisk disk{run.simulation.environment(), run.directory / "data", disk_bytes};
};

TEST_F(OnASmallDisk, AChainOfWritersFinishesInOrder) {
  load_chain();
  send("first", std::vector<std::string>(40));
  run.engine().drain();
  ASSERT_THAT(names("last.success"), SizeIs(40)) << run.log.str();
  EXPECT_EQ(names("last.success"), names("first.success"));
}

TEST_F(OnASmallDisk, WritersLeaveRoomForOneThatIsStoppedThroughRestartsAndSayWhyTheyWait) {
  load_chain(R"("disabled": true,)");
  send("first", std::vector<std::string>(40));
  run.engine().settle();
  const std::size_t ahead = run.passed["first.success"].size();
  for (int restart = 0; restart < 10; ++restart) {
    run.stop();
    run.engine().settle();
  }
  EXPECT_THAT(run.passed["first.success"], SizeIs(ahead));
  EXPECT_THAT(troubles_of(0), ElementsAre(HasSubstr("that the flowfiles queued further on may need")));

  run.engine().set_running("last", true);
  run.engine().drain();
  EXPECT_THAT(run.passed["last.success"], SizeIs(40)) << run.log.str();
  EXPECT_THAT(troubles_of(0), IsEmpty());
}

class InAnyOrderOnASmallDisk : public OnASmallDisk, public ::testing::WithParamInterface<std::uint64_t> {
 protected:
  InAnyOrderOnASmallDisk() : OnASmallDisk(GetParam()) {}
};

INSTANTIATE_TEST_SUITE_P(Seeds, InAnyOrderOnASmallDisk, ::testing::Range<std::uint64_t>(1, 9));

TEST_P(InAnyOrderOnASmallDisk, FlowFilesThatGrowWithEachLapOfACycleGetOut) {
  run.load(fmt::format(R"({{"processors": {{"grow": {},
    "again": {{"type": "RouteOnAttribute", "properties": {{"small": "${{fileSize:lt(1000000)}}"}}}}}}, "connections": [
    {{"from": "grow", "on": "success", "to": "again"}}, {{"from": "again", "on": "small", "to": "grow"}}]}})",
                       writer_of("${fileSize:divide(1000):multiply(3):plus(100)}")));
  send("again", std::vector<std::string>(150));
  run.engine().drain();
  EXPECT_THAT(run.passed["again.unmatched"], SizeIs(150)) << run.log.str();
}

TEST_F(OnASmallDisk, AWriterThatIsRetriedInALoopDoesNotWaitForItsOwnInput) {
  run.load(fmt::format(R"({{"processors": {{"first": {}, "second": {}}}, "connections": [
    {{"from": "first", "on": "success", "to": "second"}}, {{"from": "second", "on": "failure", "to": "second"}}]}})",
                       writer_of("2000"), writer_of("10")));
  send("first", std::vector<std::string>(10));
  run.engine().drain();
  EXPECT_THAT(run.passed["second.success"], SizeIs(10)) << run.log.str();
}

TEST_F(OnASmallDisk, AnOutputThatCannotFitIsNamedLetsOthersPassAndIsNotTriedAgainUntilThereIsRoom) {
  run.load(fmt::format(R"({{"processors": {{"grow": {}}}}})", writer_of("${size}")));
  disk.size = 6'000'000;
  send("grow", {"1", "7000", "2", "3"});
  run.engine().drain();
  EXPECT_THAT(names("grow.success"), ElementsAre("0", "2", "3"));
  EXPECT_THAT(troubles_of(0), ElementsAre(AllOf(HasSubstr("\"1\""), HasSubstr("has no room for an output of"))));

  const std::uint64_t writes = disk.writes;
  run.simulation.advance(10min);
  EXPECT_EQ(disk.writes, writes);
  send("grow", {"4"});
  run.engine().settle();
  EXPECT_THAT(run.passed["grow.success"], SizeIs(4));

  disk.size = disk_bytes;
  run.simulation.advance(1s);
  EXPECT_THAT(run.passed["grow.success"], SizeIs(5));
  EXPECT_THAT(troubles_of(0), IsEmpty());
  EXPECT_EQ(run.engine().statistics().remaining, 0U);
}

TEST_F(OnASmallDisk, WhenOthersHaveFilledItAWriterWaitsAndKeepsItsOrder) {
  run.load(fmt::format(R"({{"processors": {{"grow": {}}}}})", writer_of("${size}")));
  run.engine().set_running("grow", false);
  send("grow", {"900", "800", "1"});
  run.engine().settle();
  run.directory.write("data/filler", std::string(disk_bytes, 'x'));
  run.engine().set_running("grow", true);
  run.simulation.advance(1min);
  EXPECT_THAT(names("grow.success"), IsEmpty());
  EXPECT_THAT(troubles_of(0), ElementsAre(HasSubstr("No space left on device")));

  std::filesystem::remove(run.directory / "data/filler");
  run.simulation.advance(1s);
  EXPECT_THAT(names("grow.success"), ElementsAre("0", "1", "2"));
}

TEST_F(OnASmallDisk, ProvenanceThatIsLostAndContentThatCannotBeFreedAreNamedWhileThatLasts) {
  run.load(R"({"settings": {"provenance": {"content_size": "0 B"}}, "processors": {"pass": {"type": "Funnel"}}})");
  bool is_broken = true;
  disk.before = [&](std::string_view operation, const std::string& path) {
    const bool fails = operation == "remove" ? path.find("/content/") != std::string::npos
                                             : operation == "write" && path.find("/provenance/") != std::string::npos;
    if (is_broken && fails) throw FileError(operation, path, EIO);
  };
  run.feed("pass", {}, std::string(500'000, 'x'));
  run.simulation.advance(1min);
  EXPECT_THAT(run.engine().statistics().troubles,
              ElementsAre(HasSubstr("goes on without provenance"), HasSubstr("unused content stays")));

  is_broken = false;
  run.feed("pass");
  run.simulation.advance(1min);
  EXPECT_THAT(run.engine().statistics().troubles, IsEmpty());
  EXPECT_TRUE(std::filesystem::is_empty(run.directory / "data/content"));
  disk.before = nullptr;
}

}  // namespace
}  // namespace sluice::testing
