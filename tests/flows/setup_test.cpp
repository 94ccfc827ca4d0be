#include <gmock/gmock.h>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(Units, ReadsSizesAsNiFiWritesThem) {
  EXPECT_EQ(parse_size("1 GB"), gibibytes(1));
  EXPECT_EQ(parse_size("1.5kb").bytes, 1536U);
  EXPECT_EQ(parse_size("9007199254740993  B").bytes, 9007199254740993U);
  for (const char* text : {"", "9", "KB", "1 K", "1 KiB", " 1 KB", "1 KB ", "-1 B", ".5 KB", "1. KB", "1.2.3 B",
                           "1e3 B", "1,000 B", "99999999 TB"}) {
    EXPECT_THROW(parse_size(text), Error) << text;
  }
}

TEST(Units, ReadsDurationsAsNiFiWritesThem) {
  EXPECT_EQ(parse_duration("10 min"), 10min);
  EXPECT_EQ(parse_duration("0.1SEC"), 100ms);
  EXPECT_EQ(parse_duration(".5 hours"), 30min);
  EXPECT_EQ(parse_duration("25 millis"), 25ms);
  EXPECT_EQ(parse_duration("2 wks"), 336h);
  for (const char* text : {"", "1", "soon", ". s", "-1 s", "1 year", "1 sec secs", "6000 weeks"}) {
    EXPECT_THROW(parse_duration(text), Error) << text;
  }
}

TEST(Units, ReadsOnlyWholeIntegers) {
  EXPECT_EQ(parse_integer("+01"), 1);
  EXPECT_EQ(parse_integer("-9223372036854775808"), INT64_MIN);
  for (const char* text : {"", "+", "+-1", " 1", "1 ", "1.0", "9223372036854775808"}) {
    EXPECT_EQ(parse_integer(text), std::nullopt) << text;
  }
}

TEST(Units, WritesForPeople) {
  EXPECT_EQ(to_text(ByteSize{1'001'000'000}), "954.6 MB");
  EXPECT_EQ(to_text(ByteSize{}), "0 B");
  EXPECT_EQ(to_text(250ms), "250 ms");
  EXPECT_EQ(to_text(10min), "10 min");
  EXPECT_EQ(to_text(1ns), "1 ns");
}

TEST(Spelling, SuggestsTheNearestNameFirst) {
  const Names valid{"from", "to", "max_count", "max_size"};
  EXPECT_EQ(suggest("form", valid), R"(did you mean "from"?)");
  EXPECT_EQ(suggest("MaxCount", valid), R"(did you mean "max_count"?)");
  EXPECT_THAT(suggest("size", valid), ::testing::StartsWith(R"(choose from "max_size", )"));
  EXPECT_EQ(quote("a\x1b\n"), R"("a\x1b\n")");
}

class Idle : public Plain {
 public:
  Relationship process(FlowFile& /*flowfile*/, Step& /*step*/) const override { return {}; }

  explicit Idle(Setup& setup) {
    if (setup.text("Note") == "throw") throw Error("cannot be made");
    if (setup.text("Note") == "warn") setup.warn("Note", "is odd");
    for (const std::string& name : setup.dynamic_names()) setup.relationship(name);
  }
};

Setup setup_of(Setup::Values values, bool with_count = true) {
  const Spec spec{
      .type = "Idle",
      .properties = {{.name = "Count",
                      .type = PropertyType::integer,
                      .required = true,
                      .expressions = Expressions::flowfile,
                      .minimum = 1},
                     {.name = "Mode",
                      .type = PropertyType::choice,
                      .default_value = "keep",
                      .choices = {{"keep", "Keep it"}, {"drop", "Drop it"}}},
                     {.name = "Flag", .type = PropertyType::boolean},
                     {.name = "Pattern", .type = PropertyType::regex},
                     {.name = "Size", .type = PropertyType::size, .expressions = Expressions::environment},
                     {.name = "Note"}},
      .dynamic_properties =
          PropertySpec{.name = "route", .type = PropertyType::condition, .expressions = Expressions::flowfile},
      .relationships = {{"success"}, {"rare", "", true}},
      .create = construct<Idle>};
  if (with_count) values.emplace_back("Count", "#{n}");
  return {std::make_shared<Spec>(spec), values, {{"n", "7"}}};
}

std::string problems_of(Setup setup) {
  setup.create();
  std::string text;
  for (const PropertyProblem& problem : setup.problems()) text += problem.property + ": " + problem.message + "\n";
  return text;
}

TEST(Properties, TakeParametersDefaultsAndAnySpelling) {
  const auto setup = setup_of({{"Flag", "TRUE"}, {"Size", "${literal(1):plus(1)} KB"}, {"Note", "${plain} #{n}"}});
  EXPECT_THAT(setup.problems(), IsEmpty());
  EXPECT_EQ(setup.integer("Count"), 7);
  EXPECT_TRUE(setup.boolean("Flag"));
  EXPECT_EQ(setup.size("Size"), kibibytes(2));
  EXPECT_EQ(setup.text("Note"), "${plain} 7");
  EXPECT_EQ(setup.text("Mode"), "keep");
  EXPECT_FALSE(setup.given("Mode"));
  EXPECT_FALSE(setup.has("Pattern"));
  EXPECT_EQ(setup_of({{"Mode", "DROP IT"}}).text("Mode"), "drop");
}

TEST(Properties, AreRefusedWithTheCause) {
  EXPECT_THAT(problems_of(setup_of({}, false)), HasSubstr("Count: it is required"));
  EXPECT_THAT(problems_of(setup_of({{"Count", "0"}}, false)), HasSubstr("the least allowed is 1"));
  EXPECT_THAT(problems_of(setup_of({{"Count", "many"}}, false)), HasSubstr("not a whole number"));
  EXPECT_THAT(problems_of(setup_of({{"Count", "${a:nope()}"}}, false)), HasSubstr("column"));
  EXPECT_THAT(problems_of(setup_of({{"Mode", "Kepe it"}})), HasSubstr(R"(did you mean "Keep it"?)"));
  EXPECT_THAT(problems_of(setup_of({{"Flag", "yes"}})), HasSubstr("neither true nor false"));
  EXPECT_THAT(problems_of(setup_of({{"Pattern", "("}})), HasSubstr("Pattern: "));
  EXPECT_THAT(problems_of(setup_of({{"Size", "${literal(1)}"}})), HasSubstr("not a size"));
  EXPECT_THAT(problems_of(setup_of({{"Note", ""}})), HasSubstr("must not be empty"));
  EXPECT_THAT(problems_of(setup_of({{"Note", "throw"}})), HasSubstr("cannot be made"));
  EXPECT_THAT(problems_of(setup_of({{"big", "true"}})), HasSubstr("not a condition"));
  EXPECT_THAT(problems_of(setup_of({{" ", "${a:isNull()}"}})), HasSubstr("needs a name"));
  EXPECT_THAT(problems_of(setup_of({{"Patern", "${a:isNull()}"}})), HasSubstr(R"(did you mean "Pattern"?)"));
}

TEST(Properties, MakeTheSameProcessorAgain) {
  auto setup = setup_of({{"Note", "warn"}, {"big", "${a:gt(1)}"}});
  ASSERT_NE(setup.create(), nullptr);
  ASSERT_NE(setup.create(), nullptr);
  EXPECT_THAT(setup.relationships(), ElementsAre("success", "big"));
  EXPECT_EQ(setup.problems().size(), 1U);
}

}  // namespace
}  // namespace sluice
