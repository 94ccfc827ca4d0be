// Flowfiles that a run changes each in its own way stay siblings, and keep exactly their own attributes and content.

#include <functional>
#include <map>
#include <random>

#include <gmock/gmock.h>

#include <sluice/flows/model/attribute_columns.hpp>
#include <sluice/flows/model/content_window.hpp>
#include <sluice/flows/model/wait_id.hpp>
#include <sluice/flows/session/output_buffer.hpp>

#include "tests/support/turns.hpp"

namespace sluice {
namespace {

using ::testing::ElementsAre;
using testing::RepeatingFile;

Batch numbered(std::size_t count, const std::shared_ptr<const ContentFile>& file = nullptr) {
  auto rows = std::make_shared<std::vector<Row>>();
  for (std::uint64_t serial = 0; serial < count; ++serial) rows->push_back({serial, 0, 3 * serial, file ? 3U : 0U});
  return Batch({std::make_shared<Traits>(Traits{.file = file}), rows, 0, count});
}

/// `change` returns whether the flowfile goes on.
Batch changed(const Batch& input, const std::function<bool(FlowFile&)>& change) {
  SystemEnvironment environment;
  session::OutputBuffer output(environment);
  for (FlowFile& flowfile : input.flowfiles()) {
    if (change(flowfile)) output.add(flowfile);
  }
  return output.take();
}

bool set_number(FlowFile& flowfile) {
  flowfile.set("number", std::to_string(flowfile.row().serial));
  flowfile.set("same", "for all");
  return true;
}

TEST(Columns, HoldWhatDiffersWhileTheFlowfilesStaySiblings) {
  const Batch batch = changed(numbered(5000), set_number);
  ASSERT_EQ(batch.groups().size(), 1U);
  const FlowFile flowfile = batch.groups().front()[4321];
  EXPECT_EQ(flowfile.attributes(), (AttributeMap{{"number", "4321"}, {"same", "for all"}}));
  EXPECT_TRUE(flowfile.get("number").is_own);
  EXPECT_FALSE(flowfile.get("same").is_own);
  EXPECT_LT(batch.memory_bytes(), 5000 * 64);
}

TEST(Columns, AnAbsentValueIsOwnIfASiblingHasOne) {
  const Batch batch = changed(numbered(2), [](FlowFile& it) { return it.row().serial == 0 || set_number(it); });
  const AttributeValue value = batch.flowfiles().front().get("number");
  EXPECT_FALSE(value);
  EXPECT_TRUE(value.is_own);
  EXPECT_THAT(batch.flowfiles().front().attribute_names(), ElementsAre());
  EXPECT_THAT(batch.flowfiles().back().attribute_names(), ElementsAre("number", "same"));
}

TEST(Columns, ALargeConstantIsKeptOnceEvenIfALaterFlowfileDiffers) {
  const std::string large(50'000, 'x');
  const Batch batch = changed(numbered(1000), [&](FlowFile& it) {
    it.set("large", it.row().serial == 999 ? "other" : large);
    return set_number(it);
  });
  EXPECT_LT(batch.memory_bytes(), 4 * large.size());
  EXPECT_EQ(batch.flowfiles()[998].get("large").view, large);
  EXPECT_EQ(batch.flowfiles()[999].get("large").view, "other");
}

TEST(Columns, AFewFlowfilesDoNotKeepTheCellsOfThousands) {
  const Batch few =
      changed(changed(numbered(5000), set_number), [](FlowFile& it) { return it.row().serial % 1000 == 7; });
  ASSERT_TRUE(few.is_sparse());
  const Batch compact = few.compacted();
  EXPECT_FALSE(compact.is_sparse());
  EXPECT_LT(compact.memory_bytes(), few.memory_bytes() / 10);
  EXPECT_EQ(compact.flowfiles().back().get("number").view, "4007");
}

TEST(Columns, AreNotCopiedForEachFlowfileThatOutgrowsTheDeepestStack) {
  Batch batch = changed(numbered(100), set_number);
  for (std::uint32_t depth = 2; depth <= AttributeLayer::max_depth; ++depth) {
    batch = changed(batch, [&](FlowFile& it) {
      it.set("depth", std::to_string(depth));
      return true;
    });
  }
  std::vector<FlowFile> apart;
  for (FlowFile& flowfile : batch.flowfiles()) {
    const std::string number = std::to_string(flowfile.row().serial);
    flowfile.set("own", number);
    flowfile.remove("same");
    apart.emplace_back(flowfile.traits(), flowfile.row());
    EXPECT_EQ(
        apart.back().attributes(),
        (AttributeMap{{"depth", std::to_string(AttributeLayer::max_depth)}, {"number", number}, {"own", number}}));
    const std::shared_ptr<const AttributeLayer> layer = apart.back().traits()->attributes;
    EXPECT_EQ(layer->columns, nullptr);
    EXPECT_EQ(layer->below, apart.front().traits()->attributes->below);
  }
}

TEST(WaitIds, NameNoMemberOutsideAClusterWhateverTheSeed) {
  const FlowFile flowfile(std::make_shared<Traits>(Traits{.seed = {0xffff'ff12'3456'789aU, 1}}), {});
  const std::vector<std::string> relationships{"success"};
  SystemEnvironment environment;
  testing::TextWriter writer;
  spdlog::logger logger("test");
  session::ProcessSession step({"p", relationships, environment, writer, nullptr, logger});
  step.run([&] { step.await(flowfile, {0}, {}); });
  const Uuid wait = step.finish().sent.at(0).groups().at(0).traits->awaited_by->at(0);
  EXPECT_EQ(home_of_wait(wait), 0U);
  EXPECT_EQ(depth_of_wait(wait), 1U);
}

TEST(Columns, TheLimitOnAttributesFailsOnlyTheFlowfileThatPassesIt) {
  const std::string half(max_attribute_bytes / 2, 'x');
  const Batch input = changed(changed(numbered(2), set_number), [&](FlowFile& it) {
    it.set("first", half);
    return true;
  });
  SystemEnvironment environment;
  session::OutputBuffer output(environment);
  std::vector<FlowFile> flowfiles = input.flowfiles();
  flowfiles[0].set("second", half);
  EXPECT_THROW(output.add(flowfiles[0]), Error);
  flowfiles[1].set("second", "small");
  output.add(flowfiles[1]);
  EXPECT_EQ(output.take().flowfiles().at(0).get("number").view, "1");
}

struct Expected {
  AttributeMap attributes;
  std::string content;
};

/// One step of a random flow. It changes, drops, takes back and reorders flowfiles, and keeps `expected` in step.
Batch random_step(const Batch& input, std::mt19937_64& random, std::map<std::uint64_t, Expected>& expected) {
  static const auto other_file = std::make_shared<RepeatingFile>("0123456789");
  SystemEnvironment environment;
  session::OutputBuffer output(environment);
  std::vector<FlowFile> flowfiles = input.flowfiles();
  if (random() % 8 == 0) std::ranges::shuffle(flowfiles, random);
  const std::uint64_t names = 1 + random() % (random() % 4 == 0 ? 100 : 5);
  const std::uint64_t values = 1 + random() % 3 * 50;
  const std::uint64_t rewritten_share = random() % 3;
  for (FlowFile& flowfile : flowfiles) {
    const std::uint64_t serial = flowfile.row().serial;
    Expected& own = expected.at(serial);
    for (std::uint64_t left = random() % 4; left > 0; --left) {
      const std::string name = "a" + std::to_string(random() % names);
      if (random() % 5 == 0) {
        flowfile.remove(name);
        own.attributes.erase(name);
      } else {
        flowfile.set(name, own.attributes[name] = std::string(random() % values, 'v'));
      }
    }
    if (random() % 2 < rewritten_share) {
      Content content = flowfile.content().part(0, random() % 2);
      content.append(Slice{other_file, random() % 10, random() % 4});
      own.content = content.text();
      flowfile.set_content(content);
    }
    const session::OutputBuffer::Mark mark = output.mark();
    output.add(flowfile);
    if (random() % 40 != 0) continue;
    output.undo(mark);
    expected.erase(serial);
  }
  return random() % 4 == 0 ? output.take().compacted() : output.take();
}

TEST(Columns, GiveEachFlowfileItsOwnValuesThroughRandomSteps) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    Batch batch = numbered(100, std::make_shared<RepeatingFile>("abcdefg"));
    std::map<std::uint64_t, Expected> expected;
    for (const FlowFile& flowfile : batch.flowfiles())
      expected[flowfile.row().serial].content = flowfile.content().text();
    for (int step = 0; step < 30; ++step) {
      batch = random_step(batch, random, expected);
      ASSERT_EQ(batch.size(), expected.size());
      ContentWindow window;
      for (const Siblings& group : batch.groups()) {
        for (std::size_t index = 0; index < group.count; ++index) {
          const Expected& own = expected.at(group.rows()[index].serial);
          ASSERT_EQ(group[index].attributes(), own.attributes);
          ASSERT_EQ(window.read(*group.traits, group.rows().subspan(index)), own.content);
        }
      }
    }
  }
}

/// Has lost the bytes from 3 to 6, and counts its reads.
struct FileWithGap final : ContentFile {
  std::uint64_t id() const override { return 1; }
  void read(std::uint64_t offset, std::span<char> buffer) const override {
    ++reads;
    if (offset < 6 && offset + buffer.size() > 3) throw Error("gone");
    std::ranges::fill(buffer, 'x');
  }
  mutable int reads = 0;
};

TEST(ContentWindow, ReadsManySiblingsAtOnce) {
  const auto file = std::make_shared<FileWithGap>();
  const Siblings siblings = numbered(1000, file).groups().front();
  ContentWindow window;
  for (std::size_t index = 2; index < siblings.count; ++index)
    ASSERT_EQ(window.read(*siblings.traits, siblings.rows().subspan(index)), "xxx");
  EXPECT_EQ(file->reads, 1);
}

TEST(ContentWindow, BlamesOnlyTheFlowfileWhoseBytesAreLost) {
  const Siblings siblings = numbered(3, std::make_shared<FileWithGap>()).groups().front();
  ContentWindow window;
  EXPECT_EQ(window.read(*siblings.traits, siblings.rows()), "xxx");
  EXPECT_THROW(window.read(*siblings.traits, siblings.rows().subspan(1)), Error);
  EXPECT_EQ(window.read(*siblings.traits, siblings.rows().subspan(2)), "xxx");
}

}  // namespace
}  // namespace sluice
