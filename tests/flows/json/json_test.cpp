#include <array>
#include <random>

#include <sluice/flows/json/output.hpp>
#include <sluice/flows/json/path.hpp>
#include <sluice/flows/json/reader.hpp>
#include <sluice/flows/json/tree_builder.hpp>
#include <sluice/flows/modules/json/jolt/jolt.hpp>

#include "tests/support/turns.hpp"

namespace sluice {
namespace {

using testing::content_of;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using testing::Turns;
using Texts = std::vector<std::string>;

constexpr std::string_view sample = R"({"a":[1,2.50,"x",null,{"b":true,"a":[[]]}],"b":{"c-d":"é\n"},"e":-1.5E+30})";

Content repeated(const std::string& text, std::uint64_t times) {
  return Content(Slice{std::make_shared<testing::RepeatingFile>(text), 0, times * text.size()});
}

/// Up to `most` of the words, at random.
std::string babble(std::mt19937& random, const Texts& words, std::size_t most) {
  std::string text;
  for (std::size_t count = random() % (most + 1); count > 0; --count) text += words[random() % words.size()];
  return text;
}

Texts fragments_of(const Turns& turns) {
  Texts texts;
  for (const FlowFile& fragment : turns.fragments.flowfiles()) {
    EXPECT_EQ(fragment.fragment_index(), texts.size());
    texts.push_back(fragment.content().text());
  }
  return texts;
}

TEST(JsonReader, ReadsTheSameWhereverItsBufferEnds) {
  for (std::size_t before_edge = 0; before_edge <= sample.size() + 2; ++before_edge) {
    const std::uint64_t padding = kibibytes(128).bytes - before_edge - 1;
    const Content content = content_of("[" + std::string(padding, ' ') + std::string(sample) + "  ,12345 ]");
    json::Reader reader(content);
    ASSERT_TRUE(reader.next());
    reader.enter();
    ASSERT_TRUE(reader.next());
    const json::Reader::Position start = reader.position();
    EXPECT_EQ(reader.measure(), sample.size());
    EXPECT_EQ(content.part(reader.extent().offset, reader.extent().length).text(), sample);
    reader.seek(json::Reader::Position::decode(start.encode()));
    EXPECT_EQ(json::serialize(reader.read()), sample) << before_edge;
    ASSERT_TRUE(reader.next());
    EXPECT_EQ(reader.read().text(), "12345");
    EXPECT_FALSE(reader.next());
  }
}

TEST(JsonReader, TakesJsonLinesAfterAByteOrderMark) {
  json::Reader reader(std::string_view("\xEF\xBB\xBF{\"a\":1}\r\n\r\n[2]\r\n3"));
  Texts values;
  while (reader.next()) values.push_back(json::serialize(reader.read()));
  EXPECT_EQ(values, (Texts{R"({"a":1})", "[2]", "3"}));
}

TEST(JsonReader, SaysWhereAndWhyTextIsNotJson) {
  for (const auto& fault : std::vector<std::pair<std::string, std::string>>{
           {"{\n  \"é\": ?}", "line 2, column 8"},
           {"[1,\n2", "ends too soon"},
           {"{}\n{}", "line 2, column 1: more follows"},
           {" ", "it is empty"},
           {"[1,]", "comma after the last"},
           {"{\"a\":NaN}", "no NaN"},
           {"// note\n{}", "no comments"},
           {"\xFF\xFE[", "UTF-16"},
           {std::string(json::max_depth + 1, '['), "nests more than 1000"}}) {
    EXPECT_THAT([&] { json::parse(content_of(fault.first)); },
                ThrowsMessage<json::ParseError>(HasSubstr(fault.second)));
  }
}

TEST(JsonReader, KeepsOnlyWhatAProjectionNames) {
  json::Projection projection;
  projection.keep(Texts{"b", "c-d"});
  projection.keep(Texts{"a", "b"});
  EXPECT_EQ(json::serialize(json::Reader(sample).read(&projection)), R"({"a":[],"b":{"c-d":"é\n"}})");
}

TEST(JsonObject, FindsEachOfManyMembersAfterSomeAreRemoved) {
  json::Object object;
  for (int index = 0; index < 1000; ++index) object[std::to_string(index)] = json::Value::integer(index);
  object.rearrange([](std::vector<json::Member>& members) { members.erase(members.begin(), members.begin() + 500); });
  const json::Value copy(object);
  for (int index = 0; index < 1000; ++index) {
    const json::Value* found = copy.find(std::to_string(index));
    EXPECT_EQ(found != nullptr ? found->text() : "", index < 500 ? "" : std::to_string(index));
  }
}

TEST(JsonPath, ParsesOrRefusesAnyTextAndNeedsOnlyItsScope) {
  const Texts words{".a",    ".b",       "..",    ".*",       "[",          "]",    "[0]",      "[-1]", ":",   ",",
                    "'a'",   "'",        "\\u00", "\\",       "[?(",        ")]",   "@",        "$",    "(",   ")",
                    "==",    "<",        "=~",    "/x/",      " in ",       "&&",   "!",        "1",    "[*]", "{",
                    ".sum(", ".first()", "a",     "[?(@.b)]", "[?(@ > 1)]", "[1:]", ".length()"};
  const json::Value document = json::parse(sample);
  int accepted = 0;
  for (int round = 0; round < 10'000; ++round) {
    std::mt19937 random(round);
    const std::string text = "$" + babble(random, words, 1 + round % 8);
    try {
      const json::Path path(text);
      json::Projection projection;
      projection.keep(path.scope());
      const json::Value part = json::Reader(sample).read(&projection);
      ASSERT_EQ(json::serialize(path.find(part).value()), json::serialize(path.find(document).value())) << text;
      ++accepted;
    } catch (const Error& error) {
      ASSERT_STRNE(error.what(), "") << text;
    }
  }
  EXPECT_GT(accepted, 200);
}

TEST(JsonPath, RefusesNestingThatWouldExhaustTheStack) {
  for (const std::string part : {"(", "!", "[", "@[?(", "@.sum("}) {
    const std::string text = "$[?(" + repeated(part, 100'000).text();
    EXPECT_THAT([&] { return json::Path(text); }, ThrowsMessage<Error>(HasSubstr("more than 200"))) << part;
  }
}

TEST(Jolt, RunsOrRefusesAnySpec) {
  const Texts words{"a", "b", "*", "&", "1", "@", "(", ")", ",", "$", "#", "[", "]", ".", "|", "\\", "=size", "?", "0"};
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::mt19937 random(round);
    const auto word = [&] { return json::serialize(json::Value::string(babble(random, words, 1 + round % 4))); };
    const std::string spec = "{\"*\":{" + word() + ":" + word() + "}}";
    const auto* operation = std::array{"shift", "modify-overwrite-beta", "default", "remove"}[random() % 4];
    std::string result;
    try {
      result = json::serialize(json_module::Jolt(operation, spec).apply(json::parse(sample)));
    } catch (const Error&) {
      continue;
    }
    ASSERT_NO_THROW(json::parse(result)) << spec;
    ++accepted;
  }
  EXPECT_GT(accepted, 200);
}

TEST(SplitJson, GivesWhatThePathFindsThroughARestartAtEachFragment) {
  const std::string text =
      R"({"z":0,"a":[{"b":[[1],{"c":[2]}]}, {"b":[ [3], [4, 5] ]},{"c":{"c":[]}}],"o":{"p":[6],"q":{}}})";
  const json::Value document = json::parse(text);
  for (const std::string path :
       {"$.a", "$.a[1].b", "$.o.*", "$.a[*].b[*]", "$.a..c", "$.a[?(@.b)]", "$.a[-2:]", "$..b"}) {
    Texts expected;
    json::Path(path).find(document).value().each(
        [&](const json::Value& item) { expected.push_back(json::serialize(item)); });
    Turns turns("SplitJson", content_of(text), {{"JsonPath Expression", path}});
    while (turns.turn(1)) turns.restart({{"JsonPath Expression", "$.edited"}});
    EXPECT_EQ(fragments_of(turns), expected) << path;
  }
}

TEST(SplitJson, CopiesNothingOfCompactElementsAndSendsThemAsSiblings) {
  const std::string element = R"({"a":"x\"y","b":[1.0,{}]})";
  Turns turns("SplitJson", content_of("[" + repeated(element + ",\n", 39'999).text() + element + "]"),
              {{"JsonPath Expression", "$"}});
  turns.finish(4000);
  EXPECT_TRUE(fragments_of(turns) == Texts(40'000, element));
  EXPECT_EQ(turns.writer.bytes_written, 0U);
  EXPECT_LE(turns.fragments.groups().size(), 10U);
}

TEST(SplitXml, GoesOnAfterARestartAtEachFragment) {
  const std::string long_text(40'000, 'x');
  Turns turns("SplitXml", content_of("<r><a><b/></a><a>" + long_text + "</a>t<a/></r>"), {});
  while (turns.turn(1)) turns.restart({{"Split Depth", "2"}});
  const std::string start = R"(<?xml version="1.0" encoding="UTF-8"?><a>)";
  EXPECT_TRUE(fragments_of(turns) == (Texts{start + "<b></b></a>", start + long_text + "</a>", start + "</a>"}));
}

TEST(SplitXml, RefusesADocumentPastItsDepth) {
  for (const std::size_t depth : {1000, 1001}) {
    Turns turns("SplitXml", content_of(repeated("<a>", depth).text() + repeated("</a>", depth).text()), {});
    turns.finish(1);
    EXPECT_EQ(turns.failure.find("nests more") != std::string::npos, depth > 1000) << turns.failure;
  }
}

TEST(JsonReader, RefusesASlashThatBeginsNoComment) {
  for (const char* text : {R"({"a": /b})", R"({"a": /* open)", "[/"}) {
    EXPECT_THROW(json::parse(text, {.allows_comments = true}), Error) << text;
  }
}

}  // namespace
}  // namespace sluice
