// The first byte holds the flags. Then come a line with a pattern in Java's syntax, a line with a replacement, and the
// text to search.

#include <cstdlib>

#include <sluice/flows/regex/regex.hpp>

#include "tests/fuzz/fuzz_target.hpp"

namespace sluice::fuzzing {

std::vector<std::string> seeds() {
  std::vector<std::string> all;
  for (const char* pattern :
       {R"(^(?<word>\w+)\s*(\d{1,3}?)\k<word>\1$)", R"((?ix-s:a b)|[^a-z&&[^é]\d]++(?x) #c)",
        R"(\Qa.b\E\R\X\h\v\b\B\G\A\z\Z)", R"(\p{Lu}\P{IsGreek}\p{InBasicLatin}\p{javaLowerCase}\p{sc=Latn}\p{Alpha})",
        R"((?<=a{1,2})(?<!b)(?=.)(?!c)(?>x*))", R"(\x41\x{1F600}\u00e9\uD83D\uDE00\0101\cA\e\N{DIGIT ONE})",
        R"((?U)(?d)(?m)(?u)[\w\-\]]*ß)"}) {
    all.push_back(with_choice(all.size(), std::string(pattern) + "\n<$0\\$$1${word}>\nab 12abab é\xFF\r\nAx"));
  }
  return all;
}

void run(std::string_view input) {
  const std::size_t bits = take_choice(input, 256);
  const auto flag = [&](unsigned index) { return (bits >> index & 1U) != 0; };
  const Regex regex(take_line(input), {flag(0), flag(1), flag(2), flag(3), flag(4), flag(5), flag(6), false, flag(7)});
  const std::string_view replacement = take_line(input);
  // A match that runs away is stopped only after seconds, and needs a longer text than this.
  const std::string_view text = input.substr(0, 20);
  regex.matches(text);
  std::string replaced;
  for (Matcher matcher(regex, text); matcher.find();) {
    if (matcher.end() > text.size() || matcher.begin() > matcher.end()) std::abort();
    matcher.expand(replacement, replaced);
  }
}

}  // namespace sluice::fuzzing
