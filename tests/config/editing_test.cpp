#include <random>

#include <gmock/gmock.h>

#include <sluice/config/flow/masking.hpp>
#include <sluice/config/json/json_patch.hpp>

namespace sluice {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string after(std::string text, std::string_view operation, std::string_view path, std::string_view value = "0") {
  return config_json::apply_json_patch(
      std::move(text), Json::array({Json::object({{"op", operation}, {"path", path}, {"value", parse_json(value)}})}));
}

TEST(JsonPatch, ChangesNothingButTheValue) {
  EXPECT_EQ(
      after("\xEF\xBB\xBF{ /* a */ \"z\": 1.50, \"a/b\":[ \"x\\\"\" , 2 ] } // end", "replace", "/a~1b/1", "true"),
      "\xEF\xBB\xBF{ /* a */ \"z\": 1.50, \"a/b\":[ \"x\\\"\" , true ] } // end");
}

TEST(JsonPatch, LaysOutWhatItAddsLikeItsNeighbours) {
  EXPECT_EQ(after("{\r\n\t\"a\": 1 // one\r\n}", "add", "/b"), "{\r\n\t\"a\": 1, // one\r\n\t\"b\": 0\r\n}");
  EXPECT_EQ(after("[\n  1,\n]", "add", "/-"), "[\n  1,\n  0,\n]");
  EXPECT_EQ(after(R"({"a": 1})", "add", "/b"), R"({"a": 1, "b": 0})");
  EXPECT_EQ(after("{\n  \"c\": []\n}", "add", "/c/-", R"({"x": 1})"), "{\n  \"c\": [\n    {\"x\": 1}\n  ]\n}");
}

TEST(JsonPatch, RemovesAnItemWithItsLineAndLeavesTheCommentsOfOthers) {
  const std::string text = "{\n  // first\n  \"a\": 1, // one\n  \"b\": 2 // two\n}";
  EXPECT_EQ(after(text, "remove", "/b"), "{\n  // first\n  \"a\": 1 // one\n}");
  EXPECT_EQ(after(text, "remove", "/a"), "{\n  // first\n  \"b\": 2 // two\n}");
  EXPECT_EQ(after("[1, 2, 3]", "remove", "/2"), "[1, 2]");
  EXPECT_EQ(after("[1, 2, 3]", "remove", "/0"), "[2, 3]");
}

TEST(JsonPatch, RefusesPlacesAndOperationsThatThereAreNot) {
  for (const char* path : {"", "a", "/b", "/a/1", "/a/-1", "/a/0/x"}) {
    EXPECT_THROW(after(R"({"a": [1]})", "remove", path), Error) << path;
  }
  EXPECT_THROW(after("[1]", "add", "/0"), Error);
  EXPECT_THROW(after("[1]", "copy", "/0"), Error);
}

TEST(JsonPatch, AgreesWithTheSameEditsOnTheTreeWhateverTheLayout) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const auto blank = [&] {
      constexpr std::array blanks{"", " ", "\n  ", "\r\n", " // c, ]\n", "/* \" */", "\t", "\r"};
      return std::string(blanks.at(random() % blanks.size())) + blanks.at(random() % blanks.size());
    };
    std::string text = "{" + blank();
    const std::size_t count = random() % 4;
    for (std::size_t key = 0; key < count; ++key) {
      text += fmt::format("\"{}\"{}:{}[{}1{}]{}", key, blank(), blank(), blank(), blank(), blank());
      if (key + 1 < count || random() % 2 == 0) text += "," + blank();
    }
    text += "}";
    Json tree = parse_json(text);
    for (int edit = 0; edit < 8; ++edit) {
      SCOPED_TRACE(text);
      if (tree.items.empty() || random() % 2 == 0) {
        const std::string value = random() % 2 == 0 ? "7" : R"({"k": "v"})";
        tree.add(fmt::format("n{}", edit), parse_json(value));
        text = after(text, "add", "/" + tree.items.back().key, value);
      } else {
        const auto item = tree.items.begin() + static_cast<std::ptrdiff_t>(random() % tree.items.size());
        text = after(text, "remove", "/" + item->key);
        tree.items.erase(item);
      }
      ASSERT_EQ(to_text(parse_json(text)), to_text(tree)) << text;
    }
  }
}

constexpr std::string_view with_secrets = R"({
  "parameters": {"said": {"value": "hidden1", "secret": true}, "used": "hidden2", "open": "plain",
                 "login": "hidden7", "unused": "hidden8"},
  "name": "#{open}",
  "groups": {"g": {"parameters": {"inner": "#{used}"}, "processors": {"call": {"type": "InvokeHTTP", "properties": {
    "HTTP URL": "https://#{login}:hidden3@example.org/a@b", "Request Password": "hidden4", "X-Key": "hidden5",
    "Authorization": "#{inner}"}}}}}})";

TEST(Masking, HidesEverySecretAndNothingElse) {
  const std::string shown = to_text(config::mask_secrets(parse_json(with_secrets), Catalog::built_in()));
  EXPECT_THAT(shown, Not(HasSubstr("hidden")));
  for (const char* kept : {"plain", "https://********@example.org/a@b", "#{inner}"})
    EXPECT_THAT(shown, HasSubstr(kept));
}

TEST(Masking, HidesAllPropertiesOfAnUnknownType) {
  const Json flow = parse_json(R"({"processors": {"p": {"type": "FromAPlugin", "properties": {"Key": "hidden"}}}})");
  EXPECT_THAT(to_text(config::mask_secrets(flow, Catalog::built_in())), Not(HasSubstr("hidden")));
}

TEST(Masking, ShowsThatASecretChangedButNotHowEvenIfTheEditUncoversIt) {
  std::string edited = after(std::string(with_secrets), "replace", "/parameters/used", R"("hidden6")");
  const Json before = parse_json(with_secrets);
  EXPECT_EQ(config::masked_difference(before, parse_json(edited), Catalog::built_in()),
            "- /parameters/used: \"********\"\n+ /parameters/used: \"********\"\n");
  edited = after(std::string(with_secrets), "replace", "/groups/g/processors/call/type", R"("UpdateAttribute")");
  EXPECT_THAT(to_text(config::mask_secrets(parse_json(edited), Catalog::built_in(), &before)),
              Not(HasSubstr("hidden")));
}

}  // namespace
}  // namespace sluice
