#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include <sluice/actors/provenance/change_detector.hpp>
#include <sluice/actors/provenance/input_index.hpp>
#include <sluice/actors/provenance/provenance_recorder.hpp>
#include <sluice/storage/provenance/event_history.hpp>

#include "tests/support/simulated_flow.hpp"

namespace sluice::testing {
namespace {

using provenance::Transition;
using ::testing::ElementsAre;

Siblings numbered(std::size_t count, Traits traits = {}) {
  const auto rows = std::make_shared<std::vector<Row>>();
  for (std::uint64_t serial = 0; serial < count; ++serial) rows->push_back({serial});
  return {std::make_shared<Traits>(std::move(traits)), rows, 0, count};
}

/// Sets `name` for each flowfile whose letter is not `-`.
Siblings with_column(const Siblings& siblings, std::string_view letters) {
  AttributeColumn column{AttributeName("name")};
  for (const char& letter : letters) {
    column.append(letter == '-' ? AttributeColumn::Cell{}
                                : AttributeColumn::Cell{AttributeColumn::State::text, {&letter, 1}});
  }
  std::vector<std::uint64_t> serials(letters.size());
  std::iota(serials.begin(), serials.end(), 0);
  const auto columns = std::make_shared<AttributeColumns>(digest(letters), serials, std::vector{column});
  return numbered(letters.size(), {AttributeLayer::stack(siblings.traits->attributes, {}, columns)});
}

/// An `x` for each flowfile with new attributes.
std::string changes_in(const Transition& transition) {
  provenance::AttributeChangeDetector detector;
  std::string marks;
  while (marks.size() < transition.after.count) {
    const provenance::ChangeRun run = detector.changes(transition, marks.size(), transition.after.count);
    marks.resize(run.end, run.has_changed ? 'x' : '-');
  }
  return marks;
}

TEST(ProvenanceOfSiblings, TellsForEachWhetherItsAttributesChanged) {
  const Siblings first = with_column(numbered(5), "abcde");
  const Siblings second = with_column(first, "-bz--");
  const auto compacted = [](const Siblings& all) { return Batch(all.part(0, 4)).compacted().groups().front(); };
  EXPECT_EQ(changes_in({first, second}), "-xx--");
  EXPECT_EQ(changes_in({first.part(0, 4), compacted(second)}), "-xx-");
  EXPECT_EQ(changes_in({compacted(second), second.part(0, 4)}), "----");
  // Where one layer is not simply on the other, the values decide.
  EXPECT_EQ(changes_in({first, with_column(second, "----y")}), "--x-x");
  EXPECT_EQ(changes_in({first, with_column(numbered(5), "a-cze")}), "-x-x-");
}

TEST(ProvenanceOfSiblings, FindsTheEarlierStateOfEachInAnyOrder) {
  for (std::uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const auto below = [&](std::size_t limit) { return random() % limit; };
    std::vector<Siblings> input;
    std::map<std::pair<Uuid, std::uint64_t>, std::pair<const Traits*, std::uint64_t>> earlier;
    std::uint64_t serial = 0;
    for (std::size_t groups = 1 + below(8); groups > 0; --groups) {
      const auto traits = std::make_shared<Traits>(Traits{.seed = {below(2), 0}});
      const auto rows = std::make_shared<std::vector<Row>>();
      for (std::size_t count = 1 + below(40); count > 0; --count) {
        rows->push_back({serial += 1 + below(seed % 3 + 1), random()});
        earlier[{traits->seed, serial}] = {traits.get(), rows->back().measure};
      }
      input.push_back({traits, rows, 0, rows->size()});
    }
    provenance::InputIndex index;
    for (const Siblings& group : input) index.add(group);

    for (int outputs = 0; outputs < 6; ++outputs) {
      const Siblings& model = input[below(input.size())];
      const auto rows = std::make_shared<std::vector<Row>>();
      const std::size_t changed_share = below(3);
      for (const Siblings& group : input) {
        for (const Row& row : group.rows()) {
          if (below(3) != 0) rows->push_back({row.serial, row.measure + (below(2) < changed_share ? 1 : 0)});
        }
      }
      if (below(3) == 0) std::ranges::shuffle(*rows, random);
      const std::size_t skipped = below(model.count);
      const Siblings after =
          below(4) == 0 ? model.part(skipped, model.count - skipped) : Siblings{model.traits, rows, 0, rows->size()};
      std::size_t done = 0;
      index.match(after, [&](const Transition& part) {
        for (std::size_t at = 0; at < part.after.count; ++at) {
          const Row& row = after.rows()[done++];
          EXPECT_EQ(part.after.rows()[at].serial, row.serial);
          EXPECT_EQ(part.after.rows()[at].measure, row.measure);
          const auto known = earlier.find({after.traits->seed, row.serial});
          ASSERT_EQ(part.before.traits.get(), known != earlier.end() ? known->second.first : nullptr);
          if (known == earlier.end()) continue;
          EXPECT_EQ(part.before.rows()[at].measure, known->second.second);
        }
      });
      EXPECT_EQ(done, after.count);
    }
  }
}

TEST(ProvenanceOfSiblings, GivesEachItsOwnEventsWhateverTheBatching) {
  constexpr const char* flow = R"json({"processors": {
    "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
    "find": {"type": "ExtractText", "terminate": ["unmatched"], "properties": {"word": "(.+)"}},
    "cut": {"type": "ReplaceText", "properties": {"Search Value": "old", "Replacement Value": "new"}},
    "merge": {"type": "MergeContent", "terminate": ["original", "merged"], "properties": {"Merge Strategy": "Defragment"}}},
    "connections": [{"from": "split", "on": "splits", "to": "find"}, {"from": "find", "on": "matched", "to": "cut"},
                    {"from": "cut", "on": "success", "to": "merge"}]})json";
  std::string lines;
  for (int line = 0; line < 60; ++line) lines += fmt::format("{}-{}\n", line % 3 == 1 ? "old" : "other", line);
  std::vector<std::map<std::string, std::vector<std::string>>> stories;
  for (const std::uint64_t max_count : {1U, 7U, 10'000U}) {
    SimulatedFlow run(flow);
    for (Connection& connection : run.flow.connections) connection.max_count = max_count;
    if (max_count == 7) run.flow.settings.memory = {1};
    run.feed("split", {}, lines);
    run.stop();
    Environment& environment = run.simulation.environment();
    const store::Store store(run.directory / "data", environment.files(), store::Store::Access::repair);
    auto& story = stories.emplace_back();
    for (const provenance::Event& event :
         provenance::EventHistory(store, environment).search({.limit = 10'000}).events) {
      story[event.after.get("word").text()].push_back(
          fmt::format("{} {} {}", provenance::name_of(event.header.kind), event.header.processor, event.after.size()));
    }
    story.erase("");
  }
  EXPECT_EQ(stories[0].size(), 60U);
  EXPECT_THAT(stories[0]["old-10"], ElementsAre("ROUTE find 6", "CONTENT_MODIFIED cut 6", "JOIN merge 6",
                                                "ATTRIBUTES_MODIFIED merge 6", "DROP merge 6"));
  EXPECT_EQ(stories[1], stories[0]);
  EXPECT_EQ(stories[2], stories[0]);
}

TEST(ProvenanceOfSiblings, CountsTheMemoryThatTransactionsShareOnce) {
  const Batch batch(with_column(numbered(5000), std::string(5000, 'a')));
  provenance::PendingEvents pending;
  for (int steps = 0; steps < 10; ++steps) {
    transactions::Transaction transaction;
    transaction.drops.push_back({transactions::Drop::Kind::terminated, "p", "success", batch});
    pending.add(transaction, {});
  }
  EXPECT_GT(pending.memory_bytes(), batch.memory_bytes());
  EXPECT_LT(pending.memory_bytes(), batch.memory_bytes() * 5 / 4);
}

}  // namespace
}  // namespace sluice::testing
