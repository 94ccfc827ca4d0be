#include <random>

#include <gmock/gmock.h>
#include <spdlog/logger.h>

#include <sluice/actors/admin/replay.hpp>
#include <sluice/storage/provenance/event_history.hpp>
#include <sluice/storage/provenance/lineage_set.hpp>

#include "tests/support/main_job.hpp"
#include "tests/support/simulated_flow.hpp"

namespace sluice::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

/// The data directory of a flow, which this stops.
struct Past {
  explicit Past(SimulatedFlow& run)
      : environment((run.stop(), run.simulation.environment())),
        store(run.directory / "data", environment.files(), store::Store::Access::repair) {}

  std::vector<provenance::Event> search(provenance::EventQuery query = {}) {
    query.limit = 1'000'000;
    return provenance::EventHistory(store, environment).search(query).events;
  }
  std::vector<provenance::Event> lineage(const FlowFile& flowfile) {
    return provenance::EventHistory(store, environment)
        .lineage(provenance::parse_uuid(flowfile.uuid().text()), 1000)
        .events;
  }

  Environment& environment;
  store::Store store;
  store::Topology topology = store::Topology::read(store);
  spdlog::logger logger{"test"};
  admin::StoreEditor editor{store, topology, environment, logger};
};

std::vector<std::string> story(const std::vector<provenance::Event>& events) {
  std::vector<std::string> lines;
  lines.reserve(events.size());
  for (const provenance::Event& event : events) {
    lines.push_back(fmt::format("{} {}", provenance::name_of(event.header.kind), event.header.processor));
  }
  return lines;
}

/// Counts events by kind and processor, having checked that each takes up its flowfile where the last left it.
std::map<std::string, std::size_t> audit(const std::vector<provenance::Event>& events) {
  std::map<std::string, std::size_t> counts;
  std::map<Uuid, AttributeMap> latest;
  std::uint64_t id = 0;
  for (const provenance::Event& event : events) {
    EXPECT_EQ(event.id, ++id);
    ++counts[story({event}).front()];
    const auto known = latest.find(event.after.uuid());
    EXPECT_EQ(known != latest.end(), event.before.has_value()) << id;
    if (event.before && known != latest.end() && event.header.kind != provenance::EventKind::drop) {
      EXPECT_EQ(event.before->attributes(), known->second) << id;
    }
    latest[event.after.uuid()] = event.after.attributes();
  }
  return counts;
}

TEST(Provenance, HasEachEventOfTheMainJobOnceThroughRandomOrderAndCrashes) {
  for (std::uint64_t seed = 0; seed < 8 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937_64 random(seed);
    const auto below = [&](std::size_t limit) { return random() % limit; };
    SimulatedFlow run({}, seed);
    const std::size_t chunk_lines = seed % 4 == 0 ? 100 : 1 + below(9);
    const std::size_t lines = seed % 4 == 0 ? 150 : 10 + below(20);
    const std::size_t chunks = (lines + chunk_lines - 1) / chunk_lines;
    const std::size_t kept = lines / chunk_lines * (chunk_lines / 2) + lines % chunk_lines / 2;
    run.flow = main_job(run.directory, chunk_lines);
    for (Connection& connection : run.flow.connections) connection.max_count = below(3) == 0 ? 1 + below(40) : 10'000;
    if (below(2) == 0) run.flow.settings.memory = {1};
    run.directory.write("in/a.txt", numbered_lines(lines));

    for (std::size_t crashes = 2 + below(8); crashes > 0; --crashes) {
      run.engine();
      for (std::size_t steps = below(300); steps > 0; --steps) {
        if (below(20) == 0) run.simulation.skip(50ms);
        run.simulation.step();
      }
      run.crash();
    }
    run.engine().settle();

    std::map<std::string, std::size_t> expected{{"RECEIVE read", 1},
                                                {"FORK split-chunks", chunks},
                                                {"ATTRIBUTES_MODIFIED split-chunks", 1},
                                                {"FORK split-records", lines},
                                                {"ATTRIBUTES_MODIFIED split-records", chunks},
                                                {"ROUTE route", lines},
                                                {"ATTRIBUTES_MODIFIED mark-filtered", lines - kept},
                                                {"ATTRIBUTES_MODIFIED notify-result", lines},
                                                {"ATTRIBUTES_MODIFIED notify-record", lines},
                                                {"DROP notify-record", lines},
                                                {"ATTRIBUTES_MODIFIED wait-records", chunks},
                                                {"ATTRIBUTES_MODIFIED notify-chunk", chunks},
                                                {"DROP notify-chunk", chunks},
                                                {"ATTRIBUTES_MODIFIED wait-chunks", 1},
                                                {"CONTENT_MODIFIED report", 1},
                                                {"SEND write", 1},
                                                {"DROP write", 1}};
    if (kept > 0) expected["ATTRIBUTES_MODIFIED mark-kept"] = kept;
    EXPECT_EQ(audit(Past(run).search()), expected);
  }
}

constexpr const char* split_clone_merge = R"({"processors": {
  "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
  "mark": {"type": "UpdateAttribute", "terminate": ["success"], "properties": {"line": "${fragment.index}"}},
  "merge": {"type": "MergeContent", "terminate": ["original"], "properties": {"Merge Strategy": "Defragment"}},
  "end": {"type": "Funnel", "terminate": ["success"]}},
  "connections": [{"from": "split", "on": "splits", "to": "mark"}, {"from": "split", "on": "splits", "to": "merge"},
                  {"from": "merge", "on": "merged", "to": "end", "max_count": 2}]})";

TEST(Provenance, FollowsALineageThroughSplitCloneAndMerge) {
  // With so little memory, each transaction is a block of its own.
  for (const ByteSize memory : {mebibytes(64), ByteSize{1}}) {
    SimulatedFlow run(split_clone_merge);
    run.flow.settings.memory = memory;
    run.feed("split", {{"filename", "other"}}, "x\ny\n");
    run.feed("split", {{"filename", "f"}}, "a\nb\nc\nd\ne\n");
    Past past(run);
    audit(past.search());

    const AttributeMap second{{"segment.original.filename", "f"}, {"fragment.index", "2"}};
    const provenance::Event fork = past.search({.attributes = second, .kinds = {provenance::EventKind::fork}}).at(0);
    EXPECT_THAT(
        story(past.lineage(fork.after)),
        UnorderedElementsAre("RECEIVE split", "FORK split", "CLONE split", "ATTRIBUTES_MODIFIED mark", "DROP mark",
                             "JOIN merge", "ATTRIBUTES_MODIFIED merge", "DROP merge", "JOIN merge", "DROP end"));
    const provenance::Event clone = past.search({.attributes = second, .kinds = {provenance::EventKind::clone}}).at(0);
    EXPECT_EQ(clone.parent(), fork.after.uuid());

    const FlowFile bundle = past.search({.processor = "end"}).at(1).after;
    const std::vector<provenance::Event> of_bundle = past.lineage(bundle);
    EXPECT_EQ(of_bundle.front().after.uuid(), fork.parent());
    EXPECT_EQ(std::ranges::count(of_bundle, bundle.uuid(), &provenance::Event::bundle), 5);
    EXPECT_EQ(std::ranges::count(story(of_bundle), "FORK split"), 5);
    EXPECT_EQ(story(of_bundle).back(), "DROP end");

    const provenance::Event& source = of_bundle.front();
    EXPECT_THAT(past.lineage(source.after), SizeIs(past.search().back().id - source.id + 1));
    const provenance::FoundEvents few =
        provenance::EventHistory(past.store, past.environment).lineage(source.after.uuid(), 3);
    EXPECT_TRUE(few.has_more);
    EXPECT_THAT(few.events, SizeIs(6));
  }
}

TEST(Provenance, TellsOfGeneratedExpiredAndDeadFlowFiles) {
  SimulatedFlow run(R"json({"processors": {
    "make": {"type": "GenerateFlowFile"}, "stuck": {"type": "Funnel", "disabled": true},
    "throw": {"type": "UpdateAttribute", "properties": {"a": "${literal(1):divide(0)}"}}},
    "connections": [{"from": "make", "on": "success", "to": "stuck", "expire_after": "1 min"},
                    {"from": "make", "on": "success", "to": "throw"}]})json");
  run.engine().settle();
  run.simulation.advance(2min);
  Past past(run);
  const std::vector<provenance::Event> events = past.search();
  ASSERT_THAT(story(events), ElementsAre("CREATE make", "CLONE make", "DEAD_LETTER throw", "EXPIRE stuck"));
  EXPECT_THAT(events[2].header.details, HasSubstr("zero"));
  EXPECT_THAT(story(past.search({.since = events[0].header.time + 1min})), ElementsAre("EXPIRE stuck"));
  EXPECT_THAT(past.search({.until = events[0].header.time + 30s}), SizeIs(3));
}

TEST(Provenance, ReplaysAnEventsInputAsACopyThatDescendsFromIt) {
  SimulatedFlow run(R"({"processors": {
    "p": {"type": "AttributesToJSON", "properties": {"Destination": "flowfile-content", "Attributes List": "k",
                                                     "Include Core Attributes": false}},
    "copy": {"type": "Funnel"}, "hold": {"type": "Funnel", "disabled": true}},
    "connections": [{"from": "copy", "on": "success", "to": "p"}, {"from": "copy", "on": "success", "to": "hold"}]})");
  run.feed("copy", {{"k", "v"}}, "input");
  std::string uuid;
  {
    Past past(run);
    const provenance::Event event = past.search({.kinds = {provenance::EventKind::content_modified}}).at(0);
    EXPECT_EQ(event.before.value().content().text(), "input");
    uuid = admin::replay_event(event, past.editor, past.topology, past.environment).uuid.text();
    const provenance::Event replay = past.search({.uuid = provenance::parse_uuid(uuid)}).at(0);
    EXPECT_EQ(replay.header.kind, provenance::EventKind::replay);
    EXPECT_EQ(replay.parent(), event.after.uuid());
    EXPECT_EQ(replay.after.content().text(), "input");
  }
  run.engine().settle();
  EXPECT_THAT(run.contents("p.success"), ElementsAre(R"({"k":"v"})", R"({"k":"v"})"));
  EXPECT_EQ(run.passed["p.success"].back().attributes.at("uuid"), uuid);
}

TEST(Provenance, RecordsChangesByHandUnlessItWasOffInTheLastRun) {
  for (const bool enabled : {true, false}) {
    SimulatedFlow run(R"({"processors": {"a": {"type": "Funnel", "disabled": true}, "b": {"type": "Funnel"}}})");
    run.flow.settings.provenance.enabled = enabled;
    run.feed("a");
    Past past(run);
    transactions::QueueState& first = past.editor.queues().at(QueueName::Kind::inbox, "a");
    transactions::QueueState& second = past.editor.queues().at(QueueName::Kind::inbox, "b");
    past.editor.for_each_entry(first, [&](const store::QueueEntry& parcel, transactions::Transaction& transaction) {
      transaction.progress.push_back(transactions::InputProgress::all_of(first, parcel));
      transaction.deliver(second, parcel.rest());
    });
    past.editor.for_each_entry(second, [&](const store::QueueEntry& parcel, transactions::Transaction& transaction) {
      transaction.progress.push_back(transactions::InputProgress::all_of(second, parcel));
      transaction.drops.push_back({transactions::Drop::Kind::purged, "b", "purged", parcel.rest()});
    });
    const std::vector<std::string> all{"RECEIVE a", "ROUTE b", "DROP b"};
    EXPECT_EQ(story(past.search()), enabled ? all : std::vector<std::string>());
  }
}

TEST(Provenance, ThatCannotBeWrittenHoldsUpNoFlowFile) {
  SimulatedFlow run(split_clone_merge);
  run.engine().settle();
  fs::rename(run.directory / "data/provenance", run.directory / "away");
  run.feed("split", {}, "a\nb\n");
  EXPECT_THAT(run.contents("end.success"), ElementsAre("ab"));
  EXPECT_EQ(run.engine().statistics().restarts, 0U);
  EXPECT_THAT(run.log.str(), HasSubstr("the flow goes on without provenance"));

  fs::rename(run.directory / "away", run.directory / "data/provenance");
  run.feed("split", {}, "a\nb\n");
  Past past(run);
  EXPECT_EQ(provenance::EventHistory(past.store, past.environment).lost().count, past.search().size());
}

TEST(Provenance, IsSpreadOverItsDirectories) {
  SimulatedFlow run(R"({"processors": {"p": {"type": "Funnel", "terminate": ["success"]}}})");
  run.flow.settings.provenance_directories = {run.directory / "one", run.directory / "two"};
  for (int days = 0; days < 4; ++days) {
    run.feed("p");
    run.simulation.skip(48h);
  }
  EXPECT_THAT(Past(run).search(), SizeIs(8));
  EXPECT_TRUE(fs::exists(run.directory / "one/0000000002.events"));
  EXPECT_TRUE(fs::exists(run.directory / "two/0000000003.events"));
}

TEST(Provenance, ThatHasGrownOldLeavesTheDiskAtTheNextStart) {
  SimulatedFlow run(R"({"processors": {"p": {"type": "Funnel"}}, "settings": {"provenance": {"max_age": "1 hour"}}})");
  run.feed("p");
  run.stop();
  const std::uintmax_t bytes = bytes_under(run.directory / "data/provenance");
  run.simulation.skip(61min);
  EXPECT_THAT(Past(run).search(), IsEmpty());
  run.engine().settle();
  EXPECT_LT(bytes_under(run.directory / "data/provenance"), bytes);
}

}  // namespace
}  // namespace sluice::testing
