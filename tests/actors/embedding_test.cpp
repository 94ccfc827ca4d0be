// The library is a guest in the application's process.

#include <csignal>

#include <spdlog/sinks/ostream_sink.h>
#include <tests/actors/embedded_flow.hpp>
#include <tests/actors/http/live_flow.hpp>

#include <sluice/flows/sdk/step.hpp>

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;

/// How each signal is handled, and whether this thread blocks it.
std::vector<std::pair<sighandler_t, int>> signal_handling() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  std::vector<std::pair<sighandler_t, int>> handling;
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0)
      handling.emplace_back(action.sa_handler, sigismember(&blocked, number));
  }
  return handling;
}

/// Stands for a library that writes to a connection that the other side has closed.
class WritesToBrokenPipe final : public Sink {
 public:
  explicit WritesToBrokenPipe(Setup& /*setup*/) {}

  Relationship process(FlowFile& /*flowfile*/, Step& step) const override {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Outage("no pipe");
    close(ends[0]);
    const ssize_t written = write(ends[1], "x", 1);
    close(ends[1]);
    return step.fail(written < 0 ? "the pipe is broken" : "it was written");
  }
};

class ThrowsANumber final : public Plain {
 public:
  explicit ThrowsANumber(Setup& /*setup*/) {}
  Relationship process(FlowFile& /*flowfile*/, Step& /*step*/) const override { throw 7; }
};

/// Gives one large piece of broken XML to processors that use other libraries, programs, files and sockets.
Flow troubled_flow(const ScratchDirectory& scratch, std::uint16_t port) {
  Catalog catalog = Catalog::built_in();
  catalog.add({.type = "Pipe", .relationships = {{"failure"}}, .create = construct<WritesToBrokenPipe>});
  catalog.add({.type = "Throw", .relationships = {{"success"}}, .create = construct<ThrowsANumber>});
  FlowBuilder flow;
  flow.input("in").service("xml", "XMLReader").service("json", "JsonRecordSetWriter");
  const auto add = [&](std::string_view type, FlowBuilder::Members properties = {}) {
    flow.processor(type, type, properties).connect("in", type);
  };
  add("Pipe");
  add("Throw");
  add("LogAttribute");
  add("SplitXml");
  add("UnpackContent", {{"Packaging Format", "zip"}});
  add("CryptographicHashContent");
  add("EvaluateXPath", {{"Destination", "flowfile-attribute"}, {"found", "/a"}});
  add("ConvertRecord", {{"Record Reader", "xml"}, {"Record Writer", "json"}});
  add("ExecuteStreamCommand", {{"Command Path", "sh"}, {"Command Arguments", "-c;echo out && echo err >&2"}});
  add("InvokeHTTP", {{"HTTP Method", "POST"}, {"HTTP URL", fmt::format("http://127.0.0.1:{}/nowhere", port)}});
  flow.processor("read", "GetFile", {{"Input Directory", (scratch / "in").string()}});
  return flow.build({.catalog = &catalog, .allow_loose_ends = true});
}

TEST(Guest, PrintsNothingAndLeavesSignalsAloneWhateverGoesWrong) {
  const ScratchDirectory scratch;
  scratch.write("in/a.txt", "a");
  const auto handling = signal_handling();
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  {
    const LiveFlow server(R"({"processors": {"listen": {"type": "ListenHTTP",
        "properties": {"Listening Port": 0, "Listening Address": "127.0.0.1"}}}})");
    Engine engine(troubled_flow(scratch, server.port()), {.data_directory = scratch / "data", .inputs = {"in"}});
    engine.input("in").send({{.content = "<a><b>&c;</a>" + std::string(4 << 20, ' ')}});
    engine.settle();
    for (const ProcessorStatistics& processor : engine.statistics().processors) {
      EXPECT_GT(processor.runs, 0) << processor.name;
    }
    EXPECT_GE(engine.dead_letters().size(), 5);
    EXPECT_EQ(signal_handling(), handling);
  }
  const std::string printed = ::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr();
  EXPECT_EQ(printed, "");
  EXPECT_EQ(signal_handling(), handling);
}

TEST(Guest, TwoEnginesFeedEachOtherAndEachLogsToItsOwnLogger) {
  const ScratchDirectory scratch;
  std::array<std::ostringstream, 2> logs;
  const auto logger = [&](std::size_t index) {
    return std::make_shared<spdlog::logger>("test", std::make_shared<spdlog::sinks::ostream_sink_mt>(logs.at(index)));
  };
  const auto saying = [](std::string_view word) {
    return FlowBuilder()
        .input("in")
        .processor("say", "LogMessage", {{"Log message", word}})
        .output("out")
        .connect("in", "say")
        .connect("say", "success", "out")
        .build();
  };
  Taker taker;
  {
    Engine second(saying("pong"),
                  {.data_directory = scratch / "2", .inputs = {"in"}, .outputs = {taker.port()}, .logger = logger(1)});
    const auto pass_on = [&](const Handover& handover) {
      std::vector<Input> inputs;
      for (const FlowFile& flowfile : handover.flowfiles())
        inputs.push_back({flowfile.attributes(), flowfile.content().text()});
      second.input("in").send(std::move(inputs)).get();
      handover.acknowledge();
    };
    Engine first(
        saying("ping"),
        {.data_directory = scratch / "1", .inputs = {"in"}, .outputs = {{"out", pass_on}}, .logger = logger(0)});
    EXPECT_THROW(Engine(pipe_of(), {.data_directory = scratch / "1"}), Error);
    first.input("in").send(numbered(100));
    first.settle();
    second.settle();
  }
  EXPECT_EQ(taker.contents(), numerals(100));
  EXPECT_THAT(logs[0].str(), AllOf(HasSubstr("ping"), Not(HasSubstr("pong"))));
  EXPECT_THAT(logs[1].str(), AllOf(HasSubstr("pong"), Not(HasSubstr("ping"))));
}

}  // namespace
}  // namespace sluice::testing
