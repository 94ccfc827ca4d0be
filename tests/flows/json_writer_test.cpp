#include <boost/json/parse.hpp>
#include <gtest/gtest.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/json/json_writer.hpp>
#include <sluice/flows/json/value.hpp>

namespace sluice {
namespace {

std::string embedded(std::string_view document) {
  json::JsonWriter json;
  json.embed(document);
  return json.take();
}

TEST(JsonWriter, WritesValidJsonWhateverTheBytes) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string text{'a', static_cast<char>(byte), 'z'};
    json::JsonWriter json;
    json.begin_object();
    json.key(text);
    json.string(text);
    json.end_object();
    const std::string expected = byte < 0x80 ? text : "a\uFFFDz";
    EXPECT_EQ(boost::json::parse(json.take()).at(expected).as_string(), expected) << byte;
  }
}

TEST(JsonWriter, EscapesAByteWhereverItStandsInAString) {
  for (std::size_t size = 1; size < 20; ++size) {
    for (std::size_t at = 0; at < size; ++at) {
      for (int byte = 0; byte < 256; ++byte) {
        std::string text(size, 'a');
        text[at] = static_cast<char>(byte);
        json::JsonWriter json;
        json.begin_object();
        json.key(json::JsonKey(text));
        json.string(text);
        json.end_object();
        if (byte >= 0x80) text.replace(at, 1, "\uFFFD");
        ASSERT_EQ(boost::json::parse(json.take()).at(text).as_string(), text) << size << ' ' << at << ' ' << byte;
      }
    }
  }
}

TEST(JsonWriter, CarriesNothingOverFromAnUnfinishedDocument) {
  json::JsonWriter json(json::JsonLayout::indented);
  EXPECT_THROW(json.embed(R"({"a": {"b": 1, )"), Error);
  json.clear();
  json.embed(R"({"c":2})");
  EXPECT_EQ(json.text(), "{\n  \"c\" : 2\n}");
  EXPECT_THROW(embedded("[1, 2"), Error);
  EXPECT_EQ(embedded("[3]"), "[3]");
}

TEST(JsonWriter, KeepsTheDigitsOfEmbeddedNumbersWhereverTheyStand) {
  for (const std::string number : {"0", "-0", "-0.0", "7", "-7", "1.10", "1E+3", "1e400", "-1.5e-400", "0.000001",
                                   "18446744073709551615", "-9223372036854775809", "3.14159265358979323846264338"}) {
    for (const std::size_t rest : {0, 10, 100}) {
      const std::string document = fmt::format(R"([{0},"{1}",{0}])", number, std::string(rest, 'x'));
      EXPECT_EQ(embedded(document), document);
    }
  }
}

TEST(JsonWriter, JoinsThePartsOfLongEmbeddedStrings) {
  std::string text;
  while (text.size() < 20'000) text += "é\\n";
  const std::string document = "{\"" + text + "\":\"" + text + "\"}";
  EXPECT_EQ(embedded(document), document);
}

TEST(JsonWriter, RefusesDocumentsThatAreBrokenOrTooDeep) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_EQ(embedded(nested(json::max_depth)), nested(json::max_depth));
  EXPECT_THROW(embedded(nested(json::max_depth + 1)), Error);
  for (const auto* document : {"", "[1", "[1] 2", "{\"a\"}", "[01]", "[\"\xff\"]"}) {
    EXPECT_THROW(embedded(document), Error) << document;
  }
}

}  // namespace
}  // namespace sluice
