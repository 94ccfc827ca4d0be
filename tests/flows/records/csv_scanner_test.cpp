#include <random>

#include <gtest/gtest.h>

#include <sluice/flows/formats/csv/scanner.hpp>

#include "tests/support/turns.hpp"

namespace sluice::formats::csv {
namespace {

/// Each row's line and cells, and then the error if there is one.
std::vector<std::string> scan(const std::string& text, const Dialect& dialect) {
  std::vector<std::string> found;
  try {
    Scanner scanner(testing::content_of(text), dialect, codecs::ContentCharset("UTF-8"));
    for (records::Arena arena; scanner.next(arena);) {
      found.push_back(fmt::format("line {}", scanner.line()));
      found.insert(found.end(), scanner.cells().begin(), scanner.cells().end());
    }
  } catch (const Error& error) {
    found.emplace_back(error.what());
  }
  return found;
}

// A text for null turns the quick way off.
TEST(CsvScanner, FindsTheSameCellsManyAtATimeAsOneByOne) {
  const std::array<std::string_view, 22> bits{"a",   "word", "a longer run of text",
                                              "é",   "12",   ",",
                                              ",",   ",",    ",",
                                              ",",   ";",    "\t",
                                              " ",   "\n",   "\r\n",
                                              "\\",  "|",    "#",
                                              "\v",  "x\"",  ",\"q, \"\"r\"\"\",",
                                              "\n\n"};
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    std::string text = "h";
    for (std::size_t left = random() % 80; left > 0; --left) text += bits.at(random() % bits.size());
    Dialect dialect{.separator = std::array{",", ",", ";", "\t", " "}.at(random() % 5),
                    .escape = random() % 3 == 0 ? "\\" : "",
                    .comment = random() % 3 == 0 ? "#" : "",
                    .row_end = random() % 4 == 0 ? "|" : "\n",
                    .trims = random() % 2 == 0,
                    .trims_unquoted = random() % 2 == 0};
    const std::vector<std::string> quickly = scan(text, dialect);
    dialect.null_text = "never there";
    ASSERT_EQ(quickly, scan(text, dialect)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace sluice::formats::csv
