#include <optional>
#include <random>

#include <gtest/gtest.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/modules/standard/split/line_boundary_finder.hpp>

namespace sluice {
namespace {

/// Each fragment's content and line count; nothing if the input fails.
using Result = std::optional<std::vector<std::pair<std::string, std::uint64_t>>>;

std::string trimmed(const std::string& text) { return text.substr(0, text.find_last_not_of("\r\n") + 1); }

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  for (std::size_t at = 0; at < text.size(); at += lines.back().size()) {
    const std::size_t end = std::min(text.find_first_of("\r\n", at), text.size());
    lines.push_back(text.substr(at, end - at + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1)));
  }
  return lines;
}

/// What the rules mean, worked out on whole strings.
Result model(const std::string& text, const standard_module::LineRules& rules) {
  const std::vector<std::string> lines = lines_of(text);
  const bool by_marker = rules.header_lines == 0 && !rules.header_marker.empty();
  std::size_t next = 0;
  std::string header;
  while (next < lines.size() &&
         (by_marker ? lines[next].starts_with(rules.header_marker) : next < rules.header_lines)) {
    header += lines[next++];
  }
  if (header.size() > rules.max_bytes || (next > 0 && next < rules.header_lines)) return std::nullopt;

  Result::value_type fragments;
  const auto emit = [&](const std::string& body, std::uint64_t count) {
    const std::string content = rules.trims ? trimmed(header + body) : header + body;
    if (!header.empty() || !content.empty()) fragments.emplace_back(content, count);
  };
  if (next == lines.size()) emit("", 0);
  for (bool held_over = by_marker && next > 0; next < lines.size();) {
    std::string body;
    std::uint64_t taken = 0;
    std::uint64_t count = 0;
    for (; next < lines.size() && taken < rules.max_lines; ++next, ++taken) {
      if (taken > 0 && (header + body + lines[next]).size() > rules.max_bytes) break;
      body += lines[next];
      if (!trimmed(lines[next]).empty() || (taken == 0 && held_over)) ++count;
    }
    emit(body, count);
    held_over = taken < rules.max_lines;
  }
  return fragments;
}

std::vector<FragmentRange> ranges_of(standard_module::LineBoundaryFinder& finder, std::string_view text,
                                     std::size_t buffer_size) {
  std::vector<FragmentRange> ranges;
  // Each part is a copy, so that looking outside it finds nothing of use.
  for (std::size_t at = 0; at < text.size(); at += buffer_size) {
    finder.scan(std::string(text.substr(at, buffer_size)), ranges);
  }
  finder.finish(ranges);
  return ranges;
}

Result cut(const std::string& text, const standard_module::LineRules& rules, std::size_t buffer_size) {
  try {
    standard_module::LineBoundaryFinder finder(rules);
    Result::value_type fragments;
    for (const FragmentRange& range : ranges_of(finder, text, buffer_size)) {
      fragments.emplace_back(text.substr(0, range.header_length) + text.substr(range.offset, range.length),
                             range.item_count);
    }
    return fragments;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string random_text(std::mt19937& random, std::size_t size, std::string_view alphabet = "aaaaab###\r\r\n\n\n") {
  std::string text(size, ' ');
  for (char& c : text) c = alphabet[random() % alphabet.size()];
  return text;
}

standard_module::LineRules random_rules(std::mt19937& random) {
  standard_module::LineRules rules;
  if (random() % 4 != 0) rules.max_lines = 1 + random() % 4;
  if (random() % 2 == 0) rules.max_bytes = random() % 20;
  rules.trims = random() % 2 == 0;
  if (random() % 3 == 0) rules.header_lines = 1 + random() % 3;
  rules.header_marker = std::array{"", "#", "a", "aa", "a\r"}[random() % 5];
  return rules;
}

TEST(LineBoundaryFinder, AgreesWithANaiveModelAtEveryBufferSize) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    std::mt19937 random(seed);
    const std::string text = random_text(random, random() % 40);
    const standard_module::LineRules rules = random_rules(random);
    const Result expected = model(text, rules);
    for (std::size_t size = 1; size <= text.size() + 1; ++size) {
      ASSERT_EQ(cut(text, rules, size), expected) << "seed " << seed << ", buffer size " << size;
    }
  }
}

TEST(LineBoundaryFinder, FindsCrLfAcrossItsOwnBlocks) {
  for (const std::string_view start : {"", "x", "xx"}) {
    std::string text(start);
    while (text.size() < 40'000) text += "a\r\n";
    const standard_module::LineRules rules{.max_lines = 7, .trims = false};
    EXPECT_EQ(cut(text, rules, text.size()), model(text, rules));
  }
}

TEST(LineBoundaryFinder, FindsTheSameRangesBySummaries) {
  std::size_t summarized = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::string text;
    while (text.size() < 70'000) text += std::string(random() % 200, 'a') + random_text(random, random() % 4, "\r\n");
    const standard_module::LineRules rules{
        .max_lines = 1 + random() % 3, .trims = random() % 2 == 0, .header_lines = random() % 2};
    const std::size_t size = 1 + random() % (random() % 2 == 0 ? 100 : 40'000);
    standard_module::LineBoundaryFinder finder(rules);
    std::vector<FragmentRange> ranges;
    for (std::size_t at = 0; at < text.size(); at += size) {
      const std::string part = text.substr(at, size);
      const std::optional<ScanSummary> summary = finder.can_scan_summaries() ? finder.summarize(part) : std::nullopt;
      summary ? finder.scan_summary(*summary, part.size(), ranges) : finder.scan(part, ranges);
      summarized += summary ? 1 : 0;
    }
    finder.finish(ranges);
    standard_module::LineBoundaryFinder plain(rules);
    ASSERT_EQ(ranges, ranges_of(plain, text, text.size())) << "seed " << seed;
  }
  EXPECT_GT(summarized, 10'000U);
}

TEST(LineBoundaryFinder, FindsTheSameRangesFromAnyPieceOn) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    std::mt19937 random(seed);
    const std::string text = random_text(random, random() % 60);
    const standard_module::LineRules rules = random_rules(random);
    if (!model(text, rules)) continue;
    standard_module::LineBoundaryFinder first(rules);
    const std::vector<FragmentRange> all = ranges_of(first, text, 7);

    standard_module::LineBoundaryFinder again(0, first.plan());
    ASSERT_EQ(ranges_of(again, text, 5), all) << "seed " << seed;
    for (auto range = all.begin(); all.end() - range > 1; ++range) {
      standard_module::LineBoundaryFinder resumed(range->offset, first.plan());
      std::vector<FragmentRange> rest = ranges_of(resumed, text.substr(range->offset), 5);
      rest.at(0).item_count = range->item_count;
      ASSERT_EQ(rest, std::vector(range, all.end())) << "seed " << seed << ", offset " << range->offset;
    }
  }
}

TEST(LineBoundaryFinder, FindsTheMarkerBehindAByteOrderMarkAtEveryBufferSize) {
  const std::string header = "\xEF\xBB\xBF//h\r\n";
  const Result expected{{{header + "x", 1}, {header + "y", 1}}};
  for (std::size_t size = 1; size < 16; ++size) {
    EXPECT_EQ(cut(header + "x\r\ny", {.max_lines = 1, .header_marker = "//"}, size), expected) << size;
  }
}

TEST(BreakFinders, AllFindEveryCrAndLfAndNothingElse) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (std::size_t size = 0; size < 300; ++size) {
    const std::string text = random_text(random, size, "abcdefghijklmnopq\x8a\x8d\xff\x0e\x0c\x0b\t\x01\r\n");
    std::vector<std::uint16_t> expected;
    for (std::size_t at = 0; at < size; ++at) {
      if (text[at] == '\r' || text[at] == '\n') expected.push_back(at);
    }
    for (const standard_module::BreakFinder find : standard_module::break_finders()) {
      std::vector<std::uint16_t> found(size);
      found.resize(find(text, found.data()));
      ASSERT_EQ(found, expected) << "size " << size;
    }
  }
}

}  // namespace
}  // namespace sluice
