// Each shortcut for small documents must give what the general code gives.

#include <random>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <sluice/flows/modules/json/jolt/jolt.hpp>
#include <sluice/flows/sdk/json.hpp>

namespace sluice {
namespace {

using Texts = std::vector<std::string>;

class RandomJson {
 public:
  explicit RandomJson(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }
  const std::string& pick(const Texts& texts) { return texts[below(texts.size())]; }

  /// Valid, and often with a name twice in one object.
  std::string container(int depth) {
    static const Texts names{R"("a")", R"("b")", R"("\u0061")", R"("0")", R"("")", R"("a name that needs a buffer")"};
    const bool is_object = below(3) > 0;
    const bool is_wide = below(40) == 0;
    std::string text = is_object ? "{" : "[";
    for (std::size_t left = below(is_wide ? 90 : 5); left > 0; --left) {
      text += space();
      if (is_object) text += (is_wide ? fmt::format("\"{}\"", below(70)) : pick(names)) + ":";
      text += space();
      text += depth > 0 && !is_wide && below(2) == 0 ? container(depth - 1) : scalar();
      text += space();
      if (left > 1) text += ',';
    }
    return text + (is_object ? "}" : "]");
  }

  /// With a few bytes added, removed or cut off.
  std::string damaged(std::string text) {
    static const Texts faults{"\"",
                              "\\",
                              "\\u",
                              "\\ud800",
                              "\\udc00",
                              "\\u-123",
                              "\\x",
                              ",",
                              ":",
                              "]",
                              "}",
                              "[",
                              "{",
                              "0",
                              "-",
                              ".",
                              "e",
                              "+",
                              "e99999999999",
                              "\n",
                              "\f",
                              "\x01",
                              "\x80",
                              "\xC3",
                              "\xFF",
                              "\xC0\xAF",
                              "\xED\xA0\x80",
                              "\xF4\x90\x80\x80",
                              "/**/",
                              "'",
                              std::string(1, '\0')};
    const std::size_t at = below(text.size());
    if (below(8) == 0) return text.substr(0, at);
    text.erase(at, below(2));
    return below(4) == 0 ? text : text.insert(at, pick(faults));
  }

  /// Of literal keys mostly, since those let a shift leave out parts of its input.
  std::string shift_spec(int depth) {
    static const Texts keys{"a", "b", "a", "b", "a|b", "0", "true", "*", "a*", "$", "#c", "@", "@(1,b)", "&"};
    static const Texts outputs{R"("x")", R"("y.&")", R"("z[]")", R"("w[#1].&1")", R"x("@(1,b)")x", R"("")", "null"};
    std::string text = "{";
    for (std::size_t left = 1 + below(2); left > 0; --left) {
      text += '"' + pick(keys) + "\":";
      text += depth > 0 && below(2) == 0 ? shift_spec(depth - 1) : pick(outputs);
      if (left > 1) text += ',';
    }
    return text + "}";
  }

  std::string scalar() {
    static const Texts words{"true",
                             "false",
                             "null",
                             "0",
                             "-0",
                             "12",
                             "-1.50",
                             "1E+3",
                             "2.5e-400",
                             "\"a\"",
                             "123456789012345678901234567890.000"};
    static const Texts pieces{
        "a",   "plain text",      "é",       "€",       "😀",      "\x7F",          "\\\"", "\\\\",
        "\\/", "\\b\\f\\n\\r\\t", "\\u0000", "\\u00e9", "\\uFFFF", "\\uD83D\\ude00"};
    if (below(2) == 0) return pick(words);
    std::string text = "\"";
    for (std::size_t left = below(7); left > 0; --left) text += pick(pieces);
    return text + '"';
  }

 private:
  std::string space() { return below(6) == 0 ? pick({" ", "\n", "\r\n\t"}) : ""; }

  std::mt19937 random_;
};

struct Streamed {
  json::Tokenizer::Progress progress;
  json::Value tree;
};

Streamed stream(std::string_view text, ByteSize max_string = json::max_tree_size, std::size_t depth = 0) {
  json::Tokenizer tokenizer(max_string.bytes, false);
  json::TreeBuilder builder(nullptr);
  tokenizer.begin(builder, depth);
  json::Tokenizer::Progress progress = tokenizer.feed(text, true);
  return {std::move(progress), builder.take()};
}

TEST(JsonTokenList, TakesOnlyWhatTheStreamingTokenizerTakesAndGivesTheSameTree) {
  json::TokenList tokens;
  int declined = 0;
  for (unsigned seed = 0; seed < 20'000; ++seed) {
    RandomJson random(seed);
    std::string text = seed % 5 == 0 ? random.scalar() + random.pick({",1", " ]", "}"}) : random.container(3);
    const bool is_whole = seed % 4 == 0;
    if (!is_whole) text = random.damaged(text);
    const ByteSize max_string = seed % 8 == 1 ? ByteSize{20} : json::max_tree_size;
    const std::size_t depth = seed % 8 == 2 ? json::max_depth - 2 : 0;
    // With no spare byte after it, a sanitizer sees any read past the end.
    const std::vector<char> exact(text.begin(), text.end());

    const json::Token* value = tokens.scan({exact.data(), exact.size()}, depth, max_string);
    if (value == nullptr) {
      ASSERT_FALSE(is_whole) << text;
      ++declined;
      continue;
    }
    const Streamed streamed = stream(text, max_string, depth);
    ASSERT_EQ(streamed.progress.error_message, "") << text;
    ASSERT_EQ(streamed.progress.used, tokens.used_bytes()) << text;
    json::Value tree = json::build_tree(*value);
    ASSERT_EQ(json::serialize(tree), json::serialize(streamed.tree)) << text;
    ASSERT_EQ(tree, streamed.tree) << text;
    json::recycle(tree);
  }
  EXPECT_GT(declined, 5000);
}

TEST(JsonTokenList, APlainPathFindsWhatItFindsInTheTree) {
  const Texts steps{".a", ".a", ".b", "['0']", "[0]", "[1]", "[-1]", "[-3]", "[9]"};
  json::TokenList tokens;
  int found = 0;
  for (unsigned seed = 0; seed < 10'000; ++seed) {
    RandomJson random(seed);
    const std::string text = random.container(3);
    std::string source = "$";
    for (std::size_t left = 1 + random.below(3); left > 0; --left) source += random.pick(steps);
    const json::Path path(source);
    ASSERT_TRUE(path.is_plain());

    const json::Value tree = stream(text).tree;
    const json::Value* expected = path.find(tree).one();
    const json::Token* actual = path.find(*tokens.scan_document(text, json::max_tree_size));
    ASSERT_EQ(actual != nullptr, expected != nullptr) << source << " in " << text;
    if (actual == nullptr) continue;
    ASSERT_EQ(json::serialize(json::build_tree(*actual)), json::serialize(*expected)) << source << " in " << text;
    ++found;
  }
  EXPECT_GT(found, 500);
}

TEST(Jolt, AShiftGivesTheSameFromThePartsOfTheInputThatItAsksFor) {
  const auto result_of = [](const json_module::Jolt& jolt, json::Value document) -> std::string {
    try {
      return json::serialize(jolt.apply(std::move(document)));
    } catch (const Error& error) {
      return error.what();
    }
  };
  int narrowed = 0;
  for (unsigned seed = 0; seed < 10'000; ++seed) {
    RandomJson random(seed);
    const std::string spec = random.shift_spec(2);
    const std::string text = random.container(3);
    std::optional<json_module::Jolt> jolt;
    try {
      jolt.emplace("shift", spec);
    } catch (const Error&) {
      continue;
    }
    ASSERT_EQ(result_of(*jolt, json::Reader(text).read(jolt->input())), result_of(*jolt, stream(text).tree))
        << spec << " on " << text;
    narrowed += jolt->input()->keeps_all() ? 0 : 1;
  }
  EXPECT_GT(narrowed, 500);
}

}  // namespace
}  // namespace sluice
