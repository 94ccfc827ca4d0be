#include <gmock/gmock.h>
#include <tests/support/process.hpp>

#include <sluice/config/json/json.hpp>
#include <sluice/tools/command/time_argument.hpp>

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

class ProvenanceCommand : public ::testing::Test {
 protected:
  ProvenanceCommand() {
    scratch.write("in/a.txt", "one\ntwo\n");
    scratch.write("flow.json", R"({"processors": {
      "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
      "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
      "name": {"type": "UpdateAttribute", "properties": {"filename": "${fragment.index}.txt", "note": "\u001b[2J"}},
      "json": {"type": "AttributesToJSON", "properties": {"Destination": "flowfile-content",
                                                          "Attributes List": "filename", "Include Core Attributes": false}},
      "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
      "connections": [{"from": "read", "on": "success", "to": "split"}, {"from": "split", "on": "splits", "to": "name"},
                      {"from": "name", "on": "success", "to": "json"}, {"from": "json", "on": "success", "to": "write"}]})");
  }

  void run_once() const { ASSERT_EQ(run_sluice({"run", "flow.json", "--once"}, scratch.path()).exit_code, 0); }

  Finished ask(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "provenance");
    return run_sluice(arguments, scratch.path());
  }

  /// One member of each event that is listed.
  std::vector<std::string> column(std::string_view key, std::vector<std::string> arguments) const {
    arguments.emplace_back("--json");
    const Finished finished = ask(arguments);
    EXPECT_EQ(finished.exit_code, 0) << finished.err;
    const Json result = parse_json(finished.out, JsonSyntax::standard);
    std::vector<std::string> values;
    for (const Json& event : result.find("events")->items) values.push_back(event.find(key)->text);
    return values;
  }

  void expect_failure(const std::vector<std::string>& arguments, int exit_code, const std::string& cause) const {
    const Finished finished = ask(arguments);
    EXPECT_EQ(finished.exit_code, exit_code) << cause;
    EXPECT_THAT(finished.err, HasSubstr(cause));
  }

  ScratchDirectory scratch;
};

TEST_F(ProvenanceCommand, CredentialsReachTheFlowButNoHistoryLogOrListing) {
  scratch.write("flow.json", R"({"processors": {
    "make": {"type": "GenerateFlowFile", "properties": {"http.headers.authorization": "hunter2",
                                                        "http.cookie.id.value": "hunter2", "Set-Cookie": "hunter2"}},
    "log": {"type": "LogAttribute"},
    "stop": {"type": "Funnel", "disabled": true, "terminate": ["success"]}},
    "connections": [{"from": "make", "on": "success", "to": "log"}, {"from": "log", "on": "success", "to": "stop"}]})");
  const auto masked = ::testing::AllOf(HasSubstr("********"), Not(HasSubstr("hunter2")));
  EXPECT_THAT(run_sluice({"run", "flow.json", "--once"}, scratch.path()).err, masked);
  EXPECT_THAT(ask({"show", "1"}).out, masked);
  EXPECT_THAT(column("id", {"--attr", "Set-Cookie=hunter2"}), IsEmpty());
  EXPECT_THAT(
      run_sluice({"queue", "list", "log -> stop", "--attr", "Set-Cookie=hunter2", "--json"}, scratch.path()).out,
      masked);
}

TEST_F(ProvenanceCommand, SearchesAndTraces) {
  run_once();
  EXPECT_THAT(column("kind", {"--filename", "2.txt"}),
              ElementsAre("ATTRIBUTES_MODIFIED", "CONTENT_MODIFIED", "SEND", "DROP"));
  EXPECT_THAT(column("kind", {"search", "--processor", "split", "--kind", "fork,Drop"}),
              ElementsAre("FORK", "FORK", "DROP"));
  EXPECT_THAT(column("id", {"--limit", "2", "--below", "4"}), ElementsAre("2", "3"));
  EXPECT_THAT(column("id", {"--since", "1 hour"}), SizeIs(13));
  EXPECT_THAT(column("id", {"--until", "1 hour"}), IsEmpty());
  EXPECT_THAT(column("id", {"--until", column("time", {"--kind", "receive"}).at(0)}), ::testing::Contains("1"));

  const std::string uuid = column("uuid", {"--attr", "fragment.index=2", "--kind", "FORK"}).at(0);
  EXPECT_THAT(column("id", {"--uuid", uuid}), SizeIs(5));
  EXPECT_THAT(column("processor", {"lineage", uuid}), ElementsAre("read", "split", "name", "json", "write", "write"));
  EXPECT_THAT(ask({"lineage", uuid}).out, ContainsRegex("FORK +split +" + uuid + " +a.txt +3 B +from "));

  const std::string page = ask({"show", column("id", {"--uuid", uuid, "--processor", "name"}).at(0)}).out;
  EXPECT_THAT(page, ContainsRegex(R"(filename +2.txt +\(was a.txt\))"));
  EXPECT_THAT(page, Not(HasSubstr("\x1b")));
}

TEST_F(ProvenanceCommand, FindsTracesAndReplaysOneOfManySiblingsByItsOwnAttribute) {
  std::string lines;
  for (int line = 1; line <= 300; ++line) lines += fmt::format("user-{0} hidden-{0}\n", line);
  scratch.write("in/a.txt", lines);
  scratch.write("flow.json", R"json({"processors": {
    "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
    "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
    "find": {"type": "ExtractText", "terminate": ["unmatched"],
             "properties": {"user": "^(\\S+)", "token": "(\\S+)$", "Include Capture Group 0": false}},
    "pick": {"type": "RouteOnAttribute", "terminate": ["unmatched"], "properties": {"seven": "${user:endsWith('7')}"}},
    "name": {"type": "UpdateAttribute", "properties": {"filename": "${user}.txt", "url": "/${token}/x"}},
    "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
    "connections": [{"from": "read", "on": "success", "to": "split"}, {"from": "split", "on": "splits", "to": "find"},
                    {"from": "find", "on": "matched", "to": "pick"}, {"from": "pick", "on": "seven", "to": "name"},
                    {"from": "name", "on": "success", "to": "write"}]})json");
  run_once();
  const std::vector<std::string> uuids = column("uuid", {"--attr", "user=user-127"});
  ASSERT_THAT(uuids, SizeIs(5));
  EXPECT_THAT(column("processor", {"lineage", uuids.at(0)}),
              ElementsAre("read", "split", "find", "pick", "name", "write", "write"));
  EXPECT_THAT(column("kind", {"--attr", "user=user-128"}), ElementsAre("ROUTE", "ROUTE", "DROP"));
  EXPECT_THAT(column("id", {"--attr", "token=hidden-127"}), IsEmpty());

  const std::string id = column("id", {"--filename", "user-127.txt", "--processor", "name"}).at(0);
  const std::string page = ask({"show", id}).out;
  EXPECT_THAT(page, ContainsRegex(R"(filename +user-127.txt +\(was a.txt\))"));
  EXPECT_THAT(page, ::testing::AllOf(HasSubstr("/********/x"), Not(HasSubstr("hidden"))));

  fs::remove_all(scratch / "out");
  const Finished replayed = ask({"replay", id});
  EXPECT_THAT(replayed.out + replayed.err, HasSubstr("token"));
  run_once();
  EXPECT_EQ(scratch.read("out/user-127.txt"), "user-127 hidden-127");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch / "out"), {}), 1);
}

TEST_F(ProvenanceCommand, GivesContentBeforeAndAfterAndReplays) {
  run_once();
  const std::string id = column("id", {"--filename", "2.txt", "--kind", "content-modified"}).at(0);
  EXPECT_EQ(ask({"content", id, "--before"}).out, "two");
  EXPECT_EQ(ask({"content", id}).out, R"({"filename":"2.txt"})");

  fs::remove_all(scratch / "out");
  EXPECT_THAT(ask({"replay", id}).out, HasSubstr("in the inbox of json"));
  run_once();
  EXPECT_EQ(scratch.read("out/2.txt"), R"({"filename":"2.txt"})");
  EXPECT_FALSE(fs::exists(scratch / "out/1.txt"));

  fs::remove_all(scratch / "out");
  EXPECT_THAT(ask({"replay", "1"}).out, HasSubstr("in queue read -> split"));
  run_once();
  EXPECT_TRUE(fs::exists(scratch / "out/1.txt"));
}

TEST_F(ProvenanceCommand, SaysWhenContentIsNoLongerRetained) {
  scratch.write("settings.json", R"({"provenance": {"content_size": "0 B"}})");
  run_once();
  ASSERT_EQ(run_sluice({"run", "flow.json", "--once", "--settings", "settings.json"}, scratch.path()).exit_code, 0);
  expect_failure({"content", "1"}, 1, "no longer retained");
  expect_failure({"replay", "1"}, 1, "no longer retained");
  EXPECT_THAT(column("id", {"--kind", "replay"}), IsEmpty());
}

TEST_F(ProvenanceCommand, ReadsWhileAFlowRunsWithNoApiButDoesNotReplay) {
  Process engine({"run", "flow.json", "--no-listen"}, scratch.path());
  ASSERT_TRUE(eventually([&] { return fs::exists(scratch / "out/2.txt"); }));
  EXPECT_TRUE(eventually([&] { return column("id", {"--kind", "SEND"}).size() == 2; }));
  expect_failure({"replay", "1"}, 2, "stop it first");
}

TEST_F(ProvenanceCommand, NamesWhatIsWrong) {
  expect_failure({}, 2, "no data directory");
  EXPECT_FALSE(fs::exists(scratch / "sluice-data"));
  run_once();
  expect_failure({"--uuid", "a.txt"}, 2, "is not a uuid");
  expect_failure({"--kind", "RECIEVE"}, 2, R"(did you mean "RECEIVE")");
  expect_failure({"--since", "01/03/2025"}, 2, "with the year first");
  expect_failure({"lineage", "0B9F6C1E-52D7-4A83-9E14-7C20D5A8F3B6"}, 1, "no retained event");
  expect_failure({"--filename", "a.txt", "show", "1"}, 2, "excludes");
  expect_failure({"show", "99"}, 1, "no event 99");
  expect_failure({"content", "1", "--before"}, 1, "no content before");

  fs::resize_file(scratch / "sluice-data/provenance/0000000001.events", 10);
  expect_failure({}, 1, "is damaged");
}

TEST(TypedTime, StandsForAllOfItsLastUnit) {
  const auto span = [](std::string_view text) {
    const command::TimeArgument time = command::parse_time_argument(text, TimePoint(24h));
    return utc_text(time.first) + " " + utc_text(time.last);
  };
  EXPECT_EQ(span("2025-03-01Z"), "2025-03-01T00:00:00.000Z 2025-03-01T23:59:59.999Z");
  EXPECT_EQ(span(" 2025/3/1 14:30 +01:00"), "2025-03-01T13:30:00.000Z 2025-03-01T13:30:59.999Z");
  EXPECT_EQ(span("2025-03-01t14:30:05.25z"), "2025-03-01T14:30:05.250Z 2025-03-01T14:30:05.259Z");
  EXPECT_EQ(span("10 min ago"), "1970-01-01T23:50:00.000Z 1970-01-01T23:50:00.000Z");
  for (const char* text : {"", "2025-02-30", "2025-03-01 25:00", "9999-01-01", "soon"}) {
    EXPECT_THROW(span(text), Error) << text;
  }
}

}  // namespace
}  // namespace sluice::testing
