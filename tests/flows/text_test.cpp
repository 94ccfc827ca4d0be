#include <array>
#include <optional>
#include <random>
#include <string>

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/secure_random.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/regex/regex.hpp>
#include <sluice/flows/time/date_pattern.hpp>

namespace sluice {
namespace {

using namespace std::string_literals;

TEST(Text, IsEncodedAsJavaEncodesIt) {
  EXPECT_EQ(encode_text("é", "utf8"), "é");
  EXPECT_EQ(encode_text("é€😀\u200b", "ISO-8859-1"), "\xe9???");
  EXPECT_EQ(encode_text("é", "US-ASCII"), "?");
  EXPECT_EQ(encode_text("€", "Cp1252"), "\x80");
  EXPECT_EQ(encode_text("a", "UTF-16"), "\xfe\xff\0a"s);
  EXPECT_EQ(encode_text("a", "UTF-16LE"), "a\0"s);
  EXPECT_EQ(encode_text("a", "UTF-32"), "\0\0\0a"s);
  EXPECT_EQ(encode_text("", "UTF-16"), "");
}

TEST(Text, IsDecodedAsJavaDecodesIt) {
  EXPECT_EQ(decode_text("\xe9", "latin1"), "é");
  EXPECT_EQ(decode_text("a\xff", "UTF-8"), "a\ufffd");
  EXPECT_EQ(decode_text("\xe9", "US-ASCII"), "\ufffd");
  EXPECT_EQ(decode_text("\xff\xfez\0"s, "UTF-16"), "z");
  EXPECT_EQ(decode_text("\0z"s, "UTF-16"), "z");
  EXPECT_EQ(decode_text({}, "UTF-8"), "");
}

TEST(Text, NeedsAKnownCharacterSet) {
  for (const std::string& name : {""s, "klingon"s, "UTF-8\0x"s, std::string(500, 'x')}) {
    EXPECT_THROW(encode_text("a", name), Error);
    EXPECT_THROW(decode_text("a", name), Error);
  }
}

TEST(Text, IsTrimmedAndComparedByAsciiRules) {
  EXPECT_EQ(trim("\x01 \ta é\r\n"), "a é");
  EXPECT_EQ(trim(" "), "");
  EXPECT_TRUE(equals_ignoring_case("True", "tRUE"));
  EXPECT_FALSE(equals_ignoring_case("é", "É"));
  EXPECT_FALSE(equals_ignoring_case("a", "ab"));
}

TEST(Text, IsPrintedWithoutControls) {
  EXPECT_EQ(printable("é😀 a\r\n\t\x1b[0m\0\x7f\xff\u009b\u2028"s), R"(é😀 a\r\n\t\x1b[0m\x00\x7f\xff\u009b\u2028)");
}

TEST(Regex, MatchesTheWholeTextByJavasRules) {
  struct Case {
    const char* pattern;
    const char* matching;
    const char* other;
  };
  for (const auto& [pattern, matching, other] : {
           Case{"", "", "a"},
           Case{R"([^\.].*)", "é.txt", ".hidden"},
           Case{"a.c", "a😀c", "abcd"},
           Case{R"(\w+)", "a_1", "é"},
           Case{R"([\w.-]+\W)", "a-b.cé", "é "},
           Case{R"([^\s\d]+)", "a٣\u00a0", "a1"},
           Case{R"(\p{Alpha}\p{Punct}\p{L})", "a$é", "é$é"},
           Case{R"(\\w\Q\w{\E)", R"(\w\w{)", R"(\aa{)"},
           Case{"[a-z&&[^x]]{2,3}", "ab", "ax"},
           Case{R"(\{a})", "{a}", "a"},
           Case{"[:alpha:]", ":", "b"},
           Case{R"((?i)(a)\1(?<!b))", "aA", "ab"},
       }) {
    EXPECT_TRUE(Regex(pattern).matches(matching)) << pattern;
    EXPECT_FALSE(Regex(pattern).matches(other)) << pattern;
  }
}

TEST(Regex, RefusesABadPattern) {
  for (const char* pattern : {"(", "[a", "*.txt", "a{", "\\", "\\p{", "[z-a]", "\\y"}) {
    EXPECT_THROW(Regex{pattern}, Error) << pattern;
  }
}

TEST(Regex, StopsARunawayMatchButNotALongOne) {
  EXPECT_THROW(Regex("(a+)+[bc]").matches(std::string(60, 'a')), Error);
  EXPECT_TRUE(Regex(".*b.*").matches("b" + std::string(5'000'000, 'a')));
  EXPECT_THROW(Regex("(a+)+[bc]").is_found_in(std::string(60, 'a')), Error);
  EXPECT_TRUE(Regex("<(.|y)*?>").is_found_in(std::string(5000, 'x') + "<" + std::string(100'000, 'x') + ">"));
}

TEST(Regex, StopsASearchThatIsSlowAtEveryStart) {
  EXPECT_THROW(Regex("(a|b)*[cd]").is_found_in(std::string(300'000, 'a')), Error);
}

TEST(Regex, FindsAMatchAtAnyDistance) {
  const Regex regex("é(x)");
  for (std::size_t distance = 4080; distance < 4110; ++distance) {
    const std::string text = std::string(distance, 'a') + "ééx";
    Matcher matcher(regex, text);
    ASSERT_TRUE(matcher.find());
    EXPECT_EQ(matcher.begin(), distance + 2);
    EXPECT_FALSE(matcher.find());
  }
}

TEST(Regex, MatchesMalformedBytesAndGivesThemBack) {
  const Regex regex("(f[^ -~]+) (.*)");
  Matcher matcher(regex, "\xff caf\xe9\xe2\x82 \xfcz");
  ASSERT_TRUE(matcher.find());
  EXPECT_EQ(matcher.group(1), "f\xe9\xe2\x82");
  EXPECT_EQ(matcher.group(2), "\xfcz");
}

TEST(Regex, MadeAtRandomIsRefusedOrMatchesWithinTheText) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  const std::vector<std::string> pieces{"a",  "é",    "\xff", ".",    "*",   "+",   "?",      "{1,2}", "{", "(",
                                        ")",  "(?<=", "(?i)", "(?x)", "|",   "[",   "]",      "^",     "$", "-",
                                        "&&", "\\",   "\\w",  "\\1",  "\\Q", "\\E", "\\p{L}", "\\u",   "#", "\\G"};
  const std::string_view text = "aé\xff\r\n-a";
  std::size_t matches = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string pattern;
    for (std::size_t left = random() % 6; left > 0; --left) pattern += pieces[random() % pieces.size()];
    try {
      const Regex regex(pattern);
      for (Matcher matcher(regex, text); matcher.find(); ++matches) {
        ASSERT_TRUE(matcher.begin() <= matcher.end() && matcher.end() <= text.size()) << pattern;
      }
    } catch (const Error& error) {
      EXPECT_NE(std::string_view(error.what()).find("is no regular expression"), std::string_view::npos) << pattern;
    }
  }
  EXPECT_GT(matches, 1000U);
}

TEST(Regex, FindsTheSameInAsciiWithAndWithoutUtfMode) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  const std::vector<std::string> pieces{"a",    "k",      "%",     "é",     "\u212a", ".",      ".*",    "+",
                                        "?",    "(\\S+)", "(?i)",  "(?iu)", "(?m)",   "(?s)",   "(?U)",  "|",
                                        "[^é]", "[^a]",   "[é-ü]", "\\W",   "\\d",    "^",      "$",     "\\b",
                                        "\\R",  "\\X",    "\\h",   "\\v",   "\\P{L}", "(?<=.)", "(.)\\1"};
  const auto matches_in = [](const Regex& regex, std::string_view text, Utf8Form form) {
    std::vector<std::size_t> bounds{Matcher(regex, text, form).matches() ? 1U : 0U};
    for (Matcher matcher(regex, text, form); matcher.find();)
      bounds.insert(bounds.end(), {matcher.begin(), matcher.end()});
    return bounds;
  };
  for (int round = 0; round < 1000; ++round) {
    std::string pattern = "(?:)";
    for (std::size_t left = random() % 5; left > 0; --left) pattern += pieces[random() % pieces.size()];
    std::optional<Regex> regex;
    try {
      regex.emplace(pattern);
    } catch (const Error&) {
      continue;
    }
    for (const std::string_view text : {"", "a", "aA 1%\r\nKk\t_\x7f\r", "k\n"}) {
      EXPECT_EQ(matches_in(*regex, text, Utf8Form::ascii), matches_in(*regex, text, Utf8Form::valid)) << pattern;
    }
  }
}

TEST(Regex, KeepsAnyNumberOfGroups) {
  std::string pattern;
  for (int group = 0; group < 100; ++group) pattern += "(.)";
  const Regex regex(pattern);
  const std::string text = std::string(99, 'a') + 'z';
  Matcher matcher(regex, text);
  ASSERT_TRUE(matcher.matches());
  EXPECT_EQ(matcher.group(100), "z");
}

TEST(Text, IsCheckedAtEveryPosition) {
  for (std::size_t size = 2; size < 80; ++size) {
    EXPECT_EQ(check_utf8(std::string(size, 'a')), Utf8Form::ascii);
    for (std::size_t at = 0; at + 1 < size; ++at) {
      EXPECT_EQ(check_utf8(std::string(size, 'a').replace(at, 2, "é")), Utf8Form::valid);
      EXPECT_EQ(check_utf8(std::string(size, 'a').replace(at + 1, 1, "\xff")), Utf8Form::malformed);
    }
  }
}

TEST(Text, IsConvertedAfreshAfterAConversionThatWasLeftUnfinished) {
  std::string out;
  Transcoder("UTF-16", "UTF-8").convert("\xff\xfe\x61", false, out);
  EXPECT_EQ(decode_text("\xfe\xff\0b"s, "UTF-16"), "b");
  Transcoder("UTF-8", "UTF-16").convert("a\xc3", false, out);
  EXPECT_EQ(encode_text("b", "UTF-16"), "\xfe\xff\0b"s);
}

TEST(SecureRandom, GivesAForkedProcessOtherBits) {
  secure_random_bits();
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  const std::uint64_t own = secure_random_bits();
  if (child == 0) _exit(write(ends[1], &own, sizeof own) < 0 ? 1 : 0);
  close(ends[1]);
  std::uint64_t other = own;
  EXPECT_GT(read(ends[0], &other, sizeof other), 0);
  close(ends[0]);
  waitpid(child, nullptr, 0);
  EXPECT_NE(own, other);
}

TEST(Text, IsConvertedInPiecesOfAnySize) {
  const std::string bytes = encode_text("a😀é日", "UTF-16");
  Transcoder transcoder("UTF-16", "UTF-8");
  std::string text;
  for (const char& byte : bytes) transcoder.convert({&byte, 1}, &byte == &bytes.back(), text);
  EXPECT_EQ(text, "a😀é日");
}

TEST(DatePattern, ReadsBackWhatItWrites) {
  std::mt19937_64 random(4);  // NOLINT(bugprone-random-generator-seed)
  for (const char* source : {"uuuu-MM-dd'T'HH:mm:ss.SSSXXXXX", "G y D A xxxxx", "YYYY ww e k m s n OOOO", "g N ZZZZZ",
                             "EEEE, ppd MMMM u h:mm:ss[.SSS] a O"}) {
    const time::DatePattern pattern(source);
    for (const char* name : {"UTC", "America/St_Johns", "Australia/Lord_Howe", "-09:30"}) {
      const time::TimeZone zone(name);
      for (int round = 0; round < 200; ++round) {
        const time::Instant moment =
            time::Instant::of_millis(static_cast<std::int64_t>(random()) >> (8 + random() % 20));
        const std::string text = pattern.format(moment, zone);
        ASSERT_EQ(pattern.parse(text, time::TimeZone()), moment) << text;
      }
    }
  }
}

TEST(TimeZone, IsNeverReadFromAPath) {
  for (const char* name : {"", "/etc/localtime", "../zoneinfo/UTC", "localtime", "Europe", "BST"}) {
    EXPECT_FALSE(time::TimeZone::find(name).has_value()) << name;
  }
}

}  // namespace
}  // namespace sluice
