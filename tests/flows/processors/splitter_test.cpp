#include <random>

#include <sluice/flows/sdk/splitting/splitter.hpp>

#include "tests/support/turns.hpp"

namespace sluice {
namespace {

using testing::content_of;
using testing::RepeatingFile;
using testing::Turns;
using Texts = std::vector<std::string>;

Setup::Values lines(int count, int header = 0) {
  return {{"Line Split Count", std::to_string(count)}, {"Header Line Count", std::to_string(header)}};
}

TEST(Splitter, CutsContentAlikeWhereverItsSlicesEnd) {
  const std::string text = "id,v\r\n1,a\r\n2,bb\r\n\r\n\r\n3,ccc\r\n4\r\n5";
  const Texts expected{"id,v\r\n1,a\r\n2,bb", "id,v", "id,v\r\n3,ccc\r\n4", "id,v\r\n5"};
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    Content content;
    while (content.size() < text.size()) {
      // Each slice lies somewhere inside a file of its own.
      const std::string part = text.substr(content.size(), 1 + random() % 15);
      content.append(content_of("\n\n" + part + "\n").part(2, part.size()));
    }
    Turns turns("SplitText", content, lines(2, 1));
    turns.finish(1 + random() % 4);
    ASSERT_EQ(turns.contents(), expected) << "seed " << seed;
    for (const FlowFile& fragment : turns.fragments.flowfiles()) {
      ASSERT_EQ(fragment.get("fragment.size").number, fragment.size()) << "seed " << seed;
    }
  }
}

TEST(Splitter, EndsAsItBeganWhenTheFlowIsEditedAtEachRestart) {
  for (const int header : {0, 1}) {
    const Content content = content_of("h\n\na\nb\nc\nd\ne\nf\ng\n");
    Turns unbroken("SplitText", content, lines(2, header));
    unbroken.finish(100);
    Turns restarted("SplitText", content, lines(2, header));
    while (restarted.turn(1)) restarted.restart(lines(5, 3));
    EXPECT_EQ(restarted.contents(), unbroken.contents());
  }
}

TEST(Splitter, DoesNotTakeOverFromAnotherType) {
  Turns turns("SplitText", content_of("a\nb\n"), lines(1));
  ASSERT_TRUE(turns.turn(1));
  turns.type = "SplitContent";
  turns.restart({{"Byte Sequence", "0a"}});
  EXPECT_THAT([&] { turns.turn(1); }, ::testing::ThrowsMessage<Error>(::testing::HasSubstr("had sent 1 of")));
}

TEST(Splitter, ReadsContentOnceAndSendsItsFragmentsAsSiblings) {
  const auto file = std::make_shared<RepeatingFile>(std::string(99, 'x') + "\n");
  Turns turns("SplitText", Content(Slice{file, 0, 500'000}), lines(1));
  turns.finish(1000);
  EXPECT_EQ(turns.fragments.size(), 5000U);
  EXPECT_EQ(turns.fragments.groups().size(), 5U);
  EXPECT_EQ(file->bytes_read, 500'000U);
  EXPECT_EQ(turns.writer.bytes_written, 0U);
}

TEST(Splitter, FindsTheFragmentsPastThoseThatItRemembers) {
  Texts expected(2 * Splitter::max_remembered_ranges + 3);
  std::string text = "h\n";
  for (std::size_t index = 0; index < expected.size(); ++index) {
    expected[index] = "h\n" + std::to_string(index);
    text += std::to_string(index) + "\r\n";
  }
  Turns turns("SplitText", content_of(text), lines(1, 1));
  turns.finish(3000);
  EXPECT_TRUE(turns.contents() == expected);
}

TEST(Splitter, ReadsALineOfGigabytesInBoundedTurns) {
  const std::uint64_t line_bytes = gibibytes(4).bytes + 5;
  const auto file = std::make_shared<RepeatingFile>(std::string(4096, 'x'));
  Content content(Slice{file, 0, line_bytes});
  content.append(content_of("\nend"));

  Turns turns("SplitText", content, lines(1));
  for (std::uint64_t before = 0; turns.turn(100); before = file->bytes_read) {
    ASSERT_LE(file->bytes_read - before, mebibytes(33).bytes);
    ASSERT_EQ(turns.position, "");
  }
  const std::vector<FlowFile> fragments = turns.fragments.flowfiles();
  ASSERT_EQ(fragments.size(), 2U);
  EXPECT_EQ(fragments[0].size(), line_bytes);
  EXPECT_EQ(fragments[1].content().text(), "end");
}

Setup::Values separator(const std::string& text, const std::string& location) {
  return {{"Byte Sequence Format", "Text"},
          {"Byte Sequence", text},
          {"Keep Byte Sequence", location.empty() ? "false" : "true"},
          {"Byte Sequence Location", location.empty() ? "Leading" : location}};
}

TEST(SplitContent, FindsASequenceAcrossTheEdgeOfItsBuffer) {
  const std::size_t edge = kibibytes(128).bytes;
  for (std::size_t size = edge - 6; size <= edge + 1; ++size) {
    const std::string first(size, 'a');
    Turns turns("SplitContent", content_of(first + "aabaabaab"), separator("aabaa", ""));
    turns.finish(10);
    EXPECT_TRUE(turns.contents() == (Texts{first, "baab"})) << size;
  }
}

TEST(SplitContent, EndsAsItBeganWhenRestartedAfterEachFragment) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 30; ++round) {
    std::string text = "x";
    while (text.size() < 40) text += "-x-"[random() % 3];
    for (const char* location : {"", "Leading", "Trailing"}) {
      Turns unbroken("SplitContent", content_of(text), separator("--", location));
      unbroken.finish(100);
      Turns restarted("SplitContent", content_of(text), separator("--", location));
      while (restarted.turn(1)) restarted.restart(separator("x", ""));
      ASSERT_EQ(restarted.contents(), unbroken.contents()) << text << location;
    }
  }
}

TEST(SegmentContent, CutsATerabyteWithoutReadingIt) {
  const auto file = std::make_shared<RepeatingFile>("x");
  Turns turns("SegmentContent", Content(Slice{file, 0, gibibytes(1024).bytes + 1}), {{"Segment Size", "64 MB"}});
  ASSERT_TRUE(turns.turn(5000));
  turns.restart({{"Segment Size", "1 B"}});
  turns.finish(5000);
  const std::vector<FlowFile> segments = turns.fragments.flowfiles();
  ASSERT_EQ(segments.size(), 16'385U);
  for (std::size_t index = 0; index < segments.size(); ++index) {
    ASSERT_EQ(segments[index].row().offset, mebibytes(64 * index).bytes);
  }
  EXPECT_EQ(segments.back().size(), 1U);
  EXPECT_EQ(file->bytes_read, 0U);
}

}  // namespace
}  // namespace sluice
