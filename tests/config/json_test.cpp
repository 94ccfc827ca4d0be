#include <gmock/gmock.h>

#include <sluice/config/json/json.hpp>

namespace sluice {
namespace {

using ::testing::HasSubstr;

std::string refusal_of(std::string_view text) {
  try {
    return "accepted " + to_text(parse_json(text));
  } catch (const JsonError& error) {
    return fmt::format("{}: {}", error.line(), error.what());
  }
}

TEST(Json, KeepsTheTextOfNumbersAndRepeatedKeys) {
  const std::string text = R"({"a": 0.10, "a": [123456789012345678901234567890, -1E3, -0], "é\n": null})";
  EXPECT_EQ(to_text(parse_json(text)), text);
  EXPECT_EQ(parse_json("-1.50").text, "-1.50");
}

TEST(Json, ReadsFilesAsEditorsSaveThem) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    const Json json = parse_json(fmt::format(
        "\xEF\xBB\xBF// one{0}{{ /* two{0}three */ \"a\":{0}-12{0},{0}\"b\": [true, // six{0}],{0}}}{0}// end", end));
    EXPECT_EQ(to_text(json), R"({"a": -12, "b": [true]})");
    EXPECT_EQ(json.find("a")->line, 3U);
    EXPECT_EQ(json.find("b")->line, 6U);
  }
  EXPECT_THROW(parse_json("[1,]", JsonSyntax::standard), JsonError);
}

TEST(Json, SaysWhereAndWhyItIsBroken) {
  EXPECT_THAT(refusal_of("{\n\"é\": 1 \"b\": 2}"), HasSubstr("2: broken JSON at column 8"));
  EXPECT_THAT(refusal_of("{\"a\": [\n1"), HasSubstr("ends before the [ of line 1 is closed"));
  EXPECT_THAT(refusal_of("{\"a\": \"b\n}"), HasSubstr("close the string"));
  EXPECT_THAT(refusal_of(R"({"a": "C:\in"})"), HasSubstr("write a backslash"));
  EXPECT_THAT(refusal_of("{}\n{}"), HasSubstr("2: broken JSON at column 1"));
  EXPECT_THAT(refusal_of("{} /* open"), HasSubstr("inside a comment"));
  EXPECT_THAT(refusal_of("{\n\"in\": /data}"), HasSubstr("2: broken JSON: a / begins no comment"));
  EXPECT_THAT(refusal_of("{\"a\": /* one\ntwo */ 1}"), HasSubstr("accepted"));
  EXPECT_THAT(refusal_of(" \n"), HasSubstr("empty"));
  EXPECT_THAT(refusal_of("{\"caf\xE9\": 1}"), HasSubstr("save the file as UTF-8"));
  EXPECT_THAT(refusal_of(std::string_view("\xFF\xFE{\0}\0", 6)), HasSubstr("save the file as UTF-8"));
}

TEST(Json, RefusesWhatIsPastItsLimits) {
  EXPECT_THAT(refusal_of(std::string(128, '[') + std::string(128, ']')), HasSubstr("accepted"));
  EXPECT_THAT(refusal_of(std::string(100'000, '[')), HasSubstr("more than 128 levels"));
  std::string many = "[";
  for (int count = 0; count < 1'000'000; ++count) many += "0,";
  EXPECT_THAT(refusal_of(many + "]"), HasSubstr("more than 1000000 values"));
  EXPECT_THAT([] { read_json_file("/dev/zero"); }, ::testing::ThrowsMessage<JsonError>(HasSubstr("larger than 64 MB")));
}

TEST(Json, WritesAnyBytesAsValidText) { EXPECT_EQ(to_text(Json("\"\x1b\xFF")), "\"\\\"\\u001b\xEF\xBF\xBD\""); }

}  // namespace
}  // namespace sluice
