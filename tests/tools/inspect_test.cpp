#include <tests/support/inspected_flow.hpp>

#include <sluice/storage/store/schema.hpp>

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Inspecting : public InspectedFlow {
 protected:
  void queue_seven() const { run(split + off, {"read success split", "split splits off"}); }

  void park_seven(const std::string& name, const std::string& properties) const {
    run(split + off + ", \"" + name + R"(": {"type": "Wait", "properties": )" + properties + "}",
        {"read success split", "split splits " + name, name + " success off"});
  }

  /// All but the third fragment reach a merge.
  void bin_six(const std::string& name) const {
    run(split + off +
            R"(, "route": {"type": "RouteOnAttribute", "properties": {"third": "${fragment.index:equals(3)}"}},
        "late": {"type": "Funnel", "disabled": true}, ")" +
            name +
            R"(": {"type": "MergeContent", "terminate": ["original"], "properties": {"Merge Strategy": "Defragment"}})",
        {"read success split", "split splits route", "route third late", "route unmatched " + name,
         "late success " + name, name + " merged off"});
  }

  void await_seven() const {
    run(split + off +
            R"(, "await": {"type": "AwaitDescendants"}, "held": {"type": "Funnel", "disabled": true, "terminate": ["success"]})",
        {"read success await", "await work split", "split splits held", "await success off", "await failure off"});
  }

  void fail_seven(const std::string& name = "tell", const std::string& delta = "${filename}") const {
    run(split + off + ", \"" + name +
            R"(": {"type": "Notify", "properties": {"Release Signal Identifier": "s", "Signal Counter Delta": ")" +
            delta + "\"}}",
        {"read success split", "split splits " + name, name + " success off"});
  }
};

TEST_F(Inspecting, RefusesWhatIsNoDataDirectoryAndCreatesNothing) {
  is_sound = false;
  for (const char* command : {"status", "queue", "signals", "dead-letters", "check", "graph"}) {
    expect_exit(2, {command}, "data directory");
    expect_exit(2, {command, "--data", "in"}, "not a data directory");
  }
  expect_exit(2, {"queue", "purge", "a -> b"}, "--data");
  EXPECT_FALSE(fs::exists(scratch / "sluice-data"));
}

TEST_F(Inspecting, StatusNamesTheBlockerAtTheEndOfFullQueues) {
  run(split + off + R"(, "pass": {"type": "Funnel"})",
      {"read success split", "split splits pass 2", "pass success off 2"});
  EXPECT_THAT(out({"status"}),
              AllOf(HasSubstr("is stopped"),
                    HasSubstr("split -> pass is full, and holds back split. The blocker is off, which is disabled"),
                    HasSubstr("read -> split waits for off")));
  EXPECT_EQ(to_text(*json({"queue"}).find("queues")->items[1].find("blocked_by")),
            R"({"processor": "off", "cause": "disabled"})");
}

TEST_F(Inspecting, LooksAtARunningFlowWithNoApiButRefusesToChangeIt) {
  write_flow(off + R"(, "tell": {"type": "Notify", "retry": {"on": "failure", "backoff": "5 min"},
                 "properties": {"Release Signal Identifier": "${none}"}})",
             {"read success tell", "tell success off"});
  const Process engine({"run", "flow.json", "--no-listen"}, scratch.path());
  ASSERT_TRUE(eventually([&] { return sluice({"status"}).out.find("1 penalized flowfile") != std::string::npos; }));
  EXPECT_EQ(json({"status"}).find("running")->text, "true");
  EXPECT_EQ(out({"queue", "show", "read -> tell", "--content"}), "1\n2\n3\n4\n5\n6\n7\n");
  out({"check"});
  expect_exit(2, {"queue", "purge", "read -> tell"}, "in use");
  expect_exit(2, {"signals", "set", "s", "1"}, "in use");
  expect_exit(2, {"dead-letters", "replay"}, "in use");
}

TEST_F(Inspecting, StatusSaysWhyAProcessorCannotWork) {
  write_flow(off, {"read success off"});
  scratch.write("settings.json", R"({"disk": "1 MB"})");
  scratch.write("in/large.bin", std::string(2'000'000, 'x'));
  const Process engine({"run", "flow.json", "--settings", "settings.json"}, scratch.path());
  ASSERT_TRUE(eventually([&] { return sluice({"status"}).out.find("read cannot work") != std::string::npos; }));
  EXPECT_THAT(out({"status"}), HasSubstr("disk budget"));
}

TEST_F(Inspecting, StatusSaysWhoHoldsAContentFile) {
  queue_seven();
  out({"queue", "purge", "split -> off", "--limit", "6"});
  const Json file = json({"status", "--disk"}).find("largest_content")->items.at(0);
  EXPECT_TRUE(fs::exists(scratch / file.find("path")->text));
  EXPECT_EQ(to_text(*file.find("holders")), R"({"split -> off": {"count": 1, "bytes": 1}})");
}

TEST_F(Inspecting, ListsUpToALimitAndShowsByUuid) {
  queue_seven();
  const Json listing = json({"queue", "list", "split->off", "--limit", "2"});
  EXPECT_EQ(listing.find("more")->text, "true");
  ASSERT_EQ(listing.find("flowfiles")->items.size(), 2U);
  const std::string uuid = listing.find("flowfiles")->items[1].find("uuid")->text;
  EXPECT_THAT(out({"queue", "show", uuid}), AllOf(ContainsRegex("fragment.index +2"), HasSubstr("split -> off")));
  EXPECT_EQ(out({"queue", "show", uuid, "--content"}), "2");

  out({"queue", "purge", "split -> off", "--uuid", uuid});
  expect_exit(1, {"queue", "show", uuid}, "no queued or parked flowfile");
  expect_exit(1, {"queue", "purge", "split -> off", "--uuid", uuid}, "matched nothing");
  expect_exit(2, {"queue", "list", "split -> of"}, R"(did you mean "split -> off")");
}

TEST_F(Inspecting, WhatStaysInAQueueKeepsItsOrder) {
  queue_seven();
  scratch.write("in/two.txt", "a\nb\n");
  run();
  out({"queue", "purge", "split -> off", "--attr", "fragment.index=4"});
  out({"queue", "move", "split -> off", "off", "--limit", "2"});
  EXPECT_EQ(queued("split -> off"), "356712");
  EXPECT_EQ(queued("inbox:off"), "12");
  expect_exit(2, {"queue", "move", "split -> off", "read"}, "is a source");
  expect_exit(2, {"queue", "purge", "split -> off", "--limit", "0"}, "from 1");
  expect_exit(2, {"queue", "purge", "split -> off", "--uuid", ""}, "uuid");
}

TEST_F(Inspecting, DataWhoseQueueHasGoneIsListedAndMovable) {
  queue_seven();
  run(split + R"("end": {"type": "Funnel", "terminate": ["success"]})", {"read success split", "split splits end"});
  EXPECT_THAT(out({"queue"}), ContainsRegex("split -> off +7 .*gone from the flow"));
  EXPECT_THAT(out({"graph"}), HasSubstr(R"(7 flowfiles (7 B)\ngone from the flow)"));
  EXPECT_EQ(json({"queue", "move", "split -> off", "--to", "split -> end"}).find("count")->text, "7");
  const Json summary = run();
  EXPECT_EQ(summary.find("processors")->items[2].find("taken")->find("count")->text, "7");
  EXPECT_EQ(summary.find("remaining")->text, "0");
}

TEST_F(Inspecting, AHalfSplitFlowFileGoesOnIfItStaysWithItsProcessor) {
  run(split + off, {"read success split", "split splits off 2"});
  ASSERT_EQ(queued("split -> off"), "12");
  out({"queue", "move", "read -> split", "split"});
  queue_seven();
  EXPECT_EQ(queued("split -> off"), "1234567");
}

TEST_F(Inspecting, WaitersOfAProcessorThatHasGoneMoveInOrderOfArrival) {
  const std::string properties = R"({"Release Signal Identifier": "s${fragment.index}"})";
  park_seven("old", properties);
  park_seven("new", properties);
  out({"queue", "purge", "parked:old", "--attr", "fragment.index=2"});
  out({"queue", "move", "parked:old", "new"});
  run();
  EXPECT_EQ(queued("parked:new"), "134567");
}

TEST_F(Inspecting, SettingASignalReleasesItsWaiters) {
  park_seven("wait", R"({"Release Signal Identifier": "s", "Signal Counter Name": "c", "Target Signal Count": 3})");
  out({"queue", "purge", "parked:wait", "--attr", "fragment.index=2"});
  EXPECT_EQ(json({"signals", "set", "s", "8"}).find("released")->text, "2");
  EXPECT_THAT(out({"status"}), HasSubstr(R"(wait holds 4 flowfiles on the signal "s": "c" at 2 of 3)"));
  EXPECT_THAT(out({"signals"}), ContainsRegex("s +c = 2 "));
  run();
  EXPECT_EQ(queued("wait -> off"), "13");

  out({"signals", "clear", "s"});
  EXPECT_THAT(out({"signals", "list", "s"}), HasSubstr("at 0 of 3"));
  expect_exit(1, {"signals", "clear", "t"}, "no counters");
  expect_exit(2, {"signals", "set", "s", "many"}, "whole number");
}

TEST_F(Inspecting, OpeningAGateReleasesACrowd) {
  scratch.write("in/seven.txt", std::string(2500, 'x'));
  run(off + R"(, "cut": {"type": "SegmentContent", "terminate": ["original"], "properties": {"Segment Size": "1 B"}},
      "mark": {"type": "UpdateAttribute", "properties": {"own": "${fragment.index}"}},
      "wait": {"type": "Wait", "properties": {"Release Signal Identifier": "gate", "Releasable FlowFile Count": 0,
                                              "Target Signal Count": "${own}"}})",
      {"read success cut", "cut segments mark", "mark success wait", "wait success off"});
  EXPECT_THAT(out({"signals", "gate"}), HasSubstr("There are more: `sluice queue list parked:wait`"));
  EXPECT_EQ(json({"signals", "set", "gate", "2500"}).find("released")->text, "2500");
  EXPECT_EQ(run().find("queues")->items.back().find("queued")->find("count")->text, "2500");
}

TEST_F(Inspecting, BinsAreShownAndMoveToARenamedMerge) {
  bin_six("old");
  EXPECT_THAT(out({"status"}), ContainsRegex("old has a bin with 6 of 7 fragments.*missing 3"));
  bin_six("new");
  expect_exit(2, {"queue", "purge", "parked:old", "--limit", "1"}, "emptied whole");
  out({"queue", "move", "parked:old", "new"});
  out({"queue", "move", "route -> late", "new"});
  run();
  EXPECT_EQ(out({"queue", "show", "new -> off", "--content"}), "1234567");
}

TEST_F(Inspecting, PurgingAFragmentFailsItsGroup) {
  bin_six("merge");
  out({"queue", "purge", "route -> late"});
  run();
  EXPECT_EQ(listed({"dead-letters", "--reason", "LACKS 1 of 7"}), "124567");
}

TEST_F(Inspecting, PurgingTheStragglersFailsTheFlowFileThatAwaitsThem) {
  await_seven();
  EXPECT_THAT(out({"status"}), HasSubstr(R"(await holds "seven.txt" for its descendants: 7 in queue split -> held)"));
  out({"queue", "move", "split -> held", "held", "--limit", "3"});
  EXPECT_EQ(to_text(*json({"status"}).find("ancestors")->items.at(0).find("stragglers")),
            R"({"split -> held": 4, "inbox:held": 3})");
  out({"queue", "purge", "split -> held"});
  out({"queue", "purge", "inbox:held"});
  run();
  EXPECT_EQ(queued("await -> off (failure)", "descendants.held.purged"), "7");
}

TEST_F(Inspecting, AFlowFileThatAwaitsDescendantsCanBeMovedOn) {
  await_seven();
  out({"queue", "move", "parked:await", "await -> off (success)"});
  out({"queue", "purge", "split -> held"});
  EXPECT_EQ(run().find("remaining")->text, "1");
  EXPECT_EQ(queued("await -> off (success)", "filename"), "seven.txt");
}

TEST_F(Inspecting, DeadLettersAreReplayedWhereTheyFailed) {
  fail_seven();
  EXPECT_THAT(out({"status"}), HasSubstr("7 flowfiles (7 B) at tell"));
  EXPECT_THAT(out({"dead-letters", "show"}), HasSubstr("must be a whole number"));
  EXPECT_EQ(listed({"dead-letters", "list", "--older-than", "1 hour"}), "");
  expect_exit(2, {"dead-letters", "purge"}, "--all");
  expect_exit(2, {"dead-letters", "purge", "--processor", ""}, "--processor");
  out({"dead-letters", "purge", "--attr", "fragment.index=2"});
  out({"dead-letters", "replay", "--processor", "tell", "--limit", "4"});
  fail_seven("tell", "1");
  EXPECT_EQ(queued("tell -> off"), "1345");

  fail_seven("renamed", "1");
  expect_exit(1, {"dead-letters", "replay"}, "left 2 dead letters");
  out({"dead-letters", "replay", "--to", "renamed"});
  EXPECT_EQ(queued("inbox:renamed"), "67");
  EXPECT_EQ(out({"dead-letters"}), "There are no dead letters.\n");
}

TEST_F(Inspecting, AnExportStaysInItsDirectoryAndReplacesNothing) {
  run(off + R"(, "name": {"type": "UpdateAttribute", "properties": {"filename": "/../../escaped\u001b[2J"}},
      "tell": {"type": "Notify", "properties": {"Release Signal Identifier": "${none}"}})",
      {"read success name", "name success tell", "tell success off"});
  EXPECT_THAT(out({"dead-letters"}) + out({"dead-letters", "show"}), Not(HasSubstr("\x1b")));
  const std::string uuid = json({"dead-letters", "show"}).find("uuid")->text;
  out({"dead-letters", "export", "a/b"});
  const std::string path = "a/b/" + parse_json(scratch.read("a/b/" + uuid + ".json")).find("content_file")->text;
  EXPECT_EQ(scratch.read(path), "1\n2\n3\n4\n5\n6\n7\n");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch / "a/b"), {}), 2);

  scratch.write(path, "mine");
  expect_exit(1, {"dead-letters", "export", "a/b"}, "is there already");
  EXPECT_EQ(scratch.read(path), "mine");
}

TEST_F(Inspecting, CheckReportsMissingContent) {
  is_sound = false;
  queue_seven();
  EXPECT_THAT(out({"check"}), HasSubstr("is sound"));
  fs::remove(scratch / json({"status", "--disk"}).find("largest_content")->items.at(0).find("path")->text);
  const Finished finished = sluice({"check", "--json"});
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.out, HasSubstr("missing_file"));
}

TEST_F(Inspecting, CheckComparesTotalsWithAScan) {
  is_sound = false;
  queue_seven();
  {
    FileSystem files;
    store::Changes changes;
    store::write_total(changes, {QueueName::Kind::connection, "split -> off"}, {{8, 7}});
    store::Store(scratch / "sluice-data", files, store::Store::Access::repair).commit(changes);
  }
  const Finished finished = sluice({"check"});
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.out,
              HasSubstr("8 flowfiles of 7 bytes are counted as in queue split -> off, but a full scan finds 7"));
}

TEST_F(Inspecting, NamesInAGraphStayText) {
  is_sound = false;
  write_flow(R"("a\"];<b>&\\N": {"type": "Funnel", "terminate": ["success"]})", {R"(read success a"];<b>&\N)"});
  EXPECT_THAT(out({"graph", "flow.json"}), AllOf(HasSubstr(R"(p1 [label="a\"];<b>&amp;\\N\nFunnel"];)"),
                                                 HasSubstr(R"(p0 -> p1 [label="success"];)")));
  EXPECT_THAT(out({"graph", "flow.json", "--format", "Mermaid"}),
              HasSubstr(R"(p1["a#34;#93;#59;#60;b#62;#38;#92;N<br/>Funnel"])"));
  EXPECT_FALSE(fs::exists(scratch / "sluice-data"));
}

}  // namespace
}  // namespace sluice::testing
