#include <cstdlib>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sluice/flows/expression/expression.hpp>
#include <sluice/flows/expression/function.hpp>
#include <sluice/flows/expression/parser.hpp>

namespace sluice {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string read_file(const char* path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string times(std::string_view piece, std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += piece;
  return text;
}

/// A flowfile whose attribute `index` the engine holds as a number.
FlowFile fragment(std::uint64_t index) {
  AttributeChanges changes;
  changes.put("index", AttributeChanges::Source::serial);
  auto traits = std::make_shared<Traits>();
  traits->attributes = AttributeLayer::stack(nullptr, changes);
  traits->entered = traits->lineage_started = TimePoint(std::chrono::hours(1));
  return {traits, {.serial = index, .length = 5}};
}

class Expressions : public testing::Test {
 protected:
  Expressions() {
    for (const auto& [name, value] : answers.at("attributes").as_object()) {
      flowfile.set(std::string_view(name), value.as_string());
    }
  }

  Expression compile(std::string_view source) const { return Expression::compile(source, parameters); }
  std::string value(std::string_view source) const { return compile(source).text(flowfile); }

  template <class Thrown>
  std::string message(std::string_view source) const {
    try {
      return "no error, but " + value(source).substr(0, 100);
    } catch (const Error& error) {
      EXPECT_EQ(typeid(error), typeid(Thrown)) << source.substr(0, 100);
      return error.what();
    }
  }
  std::string refusal(std::string_view source) const { return message<SyntaxError>(source); }
  std::string failure(std::string_view source) const { return message<Error>(source); }

  const boost::json::value answers = boost::json::parse(read_file("tests/flows/expression/nifi_answers.json"));
  FlowFile flowfile = fragment(7);
  Parameters parameters{
      {"who", "it's"},     {"limit", "40"},          {"my name", "spaced"}, {"formula", "${n:plus(1)}"},
      {"pointer", "name"}, {"secret", "a$$b#{who}"}, {"broken", "x${"},     {"nothing", ""}};
};

TEST_F(Expressions, GiveWhatNiFiGives) {
  std::string buffer;
  for (const auto& [source, expected] : answers.at("values").as_object()) {
    EXPECT_EQ(value(source), std::string_view(expected.as_string())) << source;
    EXPECT_EQ(compile(source).text(flowfile, buffer), std::string_view(expected.as_string())) << source;
  }
}

TEST_F(Expressions, AreRefusedWhereNiFiRefusesThem) {
  for (const auto& source : answers.at("refused").as_array()) {
    EXPECT_THROW(compile(source.as_string()), SyntaxError) << source.as_string().c_str();
  }
}

TEST_F(Expressions, FailWhereTheyFailInNiFi) {
  for (const auto& source : answers.at("failing").as_array()) {
    EXPECT_THAT(failure(source.as_string()), HasSubstr("cannot evaluate")) << source.as_string().c_str();
  }
}

TEST_F(Expressions, FailOnOverflow) {
  for (const char* source : {"${big:plus(1)}", "${small:minus(1)}", "${big:multiply(2)}", "${small:divide(-1)}"}) {
    EXPECT_THAT(failure(source), HasSubstr("overflows 64 bits"));
  }
  EXPECT_EQ(value("${no:ifElse(${n:plus('99999999999999999999')}, 'not taken')}"), "not taken");
}

TEST_F(Expressions, KeepTextThatNiFiMangles) {
  EXPECT_EQ(value("$${n"), "${n");
  EXPECT_EQ(value("$${a} $${b} ${n}"), "${a} ${b} 42");
  EXPECT_EQ(value(R"(${literal('\${n}')})"), R"(\42)");
  EXPECT_EQ(value("${emoji:replace('', '-')}"), "-a-😀-b-");
  EXPECT_EQ(value("${n # it's a } comment\n}"), "42");
  EXPECT_EQ(value("${name:substring(4294967297)}"), "");
}

TEST_F(Expressions, PassMalformedBytesThrough) {
  flowfile.set("latin", "caf\xe9.txt");
  EXPECT_EQ(value("${latin:toUpper()} ${latin:substring(3, 5)} ${latin:length()}"), "CAF\xe9.TXT \xe9. 8");
  EXPECT_EQ(value("${latin:equalsIgnoreCase('CAF\xe9.txt')} ${latin:equalsIgnoreCase('caf\xe8.txt')}"), "true false");
}

TEST_F(Expressions, AreRefusedWithTheColumnAndTheCause) {
  EXPECT_THAT(refusal("é ${name"), HasSubstr("column 3: this ${ is never closed"));
  EXPECT_THAT(refusal("${a:equals(${b})"), HasSubstr("column 1: this ${ is never closed"));
  EXPECT_EQ(refusal("${name:toUper()}"), R"(column 8: there is no function "toUper": did you mean "toUpper"?)");
  EXPECT_EQ(refusal("${name:substring()}"), "column 8: substring() takes 1 or 2 arguments, not 0");
  EXPECT_EQ(refusal("${n:plus( true)}"), "column 11: argument 1 of plus() must be a number, not a boolean");
  EXPECT_EQ(refusal("${n:length():not()}"), "column 14: the subject of not() must be a boolean, not a number");
  EXPECT_THAT(refusal(R"(${n:append('\n\'${n:trim(1)}')})"), HasSubstr("column 21: trim() takes no arguments"));
  EXPECT_THAT(refusal("${n:append('a)}"), HasSubstr("column 12: this string has no closing '"));
  EXPECT_THAT(refusal("${n:plus(99999999999999999999)}"), HasSubstr("column 10: a whole number does not fit"));
  EXPECT_THAT(refusal("${count}"), HasSubstr("put the name in quotes"));
  EXPECT_THAT(refusal("${n:matches('(')}"), HasSubstr("column 5: \"(\" is no regular expression"));
}

TEST_F(Expressions, TakeParametersAsSourceOutsideAndAsConstantsInside) {
  EXPECT_EQ(value("#{who} #{my name} #{'my name'}#{nothing} #{formula}"), "it's spaced spaced 43");
  EXPECT_EQ(value("${#{who}:toUpper()} ${n:gt(#{limit})} ${#{'my name'}} ${#{formula}}"),
            "IT'S true spaced ${n:plus(1)}");
  EXPECT_EQ(value("${${#{pointer}}}"), "Hello, World");
  EXPECT_EQ(value("${n:append('#{who}')} ${n:append('${#{who}}')}"), "42#{who} 42it's");
  EXPECT_EQ(value("#{secret} ${n}"), "a$$b#{who} 42");
  EXPECT_EQ(refusal("a #{limt}"), R"(column 3: there is no parameter "limt": did you mean "limit"?)");
  EXPECT_THAT(refusal("${n:gt(#{limt})}"), HasSubstr("column 8: there is no parameter"));
  EXPECT_THAT(refusal("ab#{broken}"), HasSubstr(R"(column 3: in the value of the parameter "broken", column 2:)"));
}

TEST_F(Expressions, ShareTheEscapesOfParametersWithPlainProperties) {
  const char* source = "##{who} ###{who} ####{who} ## # #{who";
  EXPECT_EQ(value(source), "#{who} #it's ##{who} ## # #{who");
  EXPECT_EQ(substitute_parameters(source, parameters), value(source));
  EXPECT_EQ(substitute_parameters("$${#{formula}}", parameters), "$${${n:plus(1)}}");
  EXPECT_THROW(substitute_parameters("#{who}", {}), SyntaxError);
}

TEST_F(Expressions, ReadTheEnvironmentOnlyByNamesWrittenInTheFlow) {
  ASSERT_EQ(setenv("SLUICE_TEST_TOKEN", "hunter2", 1), 0);  // NOLINT(concurrency-mt-unsafe)
  flowfile.set("chosen", "SLUICE_TEST_TOKEN");
  EXPECT_EQ(compile("${SLUICE_TEST_TOKEN}").text({}), "hunter2");
  EXPECT_EQ(value("${${chosen}}${'${chosen}'}"), "");
  EXPECT_THAT(failure("${name:substring(${SLUICE_TEST_TOKEN})}"), Not(HasSubstr("hunter2")));
  flowfile.set("SLUICE_TEST_TOKEN", "own");
  EXPECT_EQ(value("${SLUICE_TEST_TOKEN}"), "own");
}

TEST_F(Expressions, ReadState) {
  const AttributeMap state{{"total", "5"}};
  const Expression expression = compile("${getStateValue('total'):plus(1)} ${getStateValue('n'):isNull()}");
  Scope scope(flowfile);
  EXPECT_EQ(expression.text(scope), " true");
  scope.state = &state;
  EXPECT_EQ(expression.text(scope), "6 true");
}

TEST_F(Expressions, TreatTheEnginesNumbersAsTheirText) {
  for (const std::uint64_t index : {0UL, 7UL, ~0UL}) {
    FlowFile spelled = fragment(index);
    spelled.set("index", std::to_string(index));
    for (const char* call : {"equals(7)", "equals('7')", "equals('07')", "equals(7.0)", "in('0', 7)", "length()",
                             "not()", "isEmpty()", "append(1)", "replaceEmpty('x')", "padLeft(3)", "startsWith(1)"}) {
      const Expression expression = compile(fmt::format("${{index:{}}}", call));
      EXPECT_EQ(expression.text(fragment(index)), expression.text(spelled)) << index << call;
    }
  }
}

TEST_F(Expressions, RepeatARandomNumberOfTimesThatIsFixedForEachFlowFile) {
  const Expression expression = compile("${literal('a'):repeat(1, 3)}");
  std::set<std::string> seen;
  for (std::uint64_t index = 0; index < 50; ++index) {
    seen.insert(expression.text(fragment(index)));
    EXPECT_EQ(expression.text(fragment(index)), expression.text(fragment(index)));
  }
  EXPECT_THAT(seen, testing::ElementsAre("a", "aa", "aaa"));
}

TEST_F(Expressions, TellWhatTheyAre) {
  EXPECT_EQ(Expression().constant(), "");
  EXPECT_EQ(compile("a #{limit} $${b}").constant(), "a 40 ${b}");
  EXPECT_EQ(compile("${n}").constant(), std::nullopt);
  EXPECT_EQ(compile("${ 'with space' }").sole_attribute(), "with space");
  for (const char* source : {"${n} ", "${n:trim()}", "${${n}}", "${fileSize}", "n"}) {
    EXPECT_EQ(compile(source).sole_attribute(), std::nullopt) << source;
    EXPECT_FALSE(compile(source).is_condition()) << source;
  }
  EXPECT_TRUE(compile("${index:mod(2):equals(1)}").is_condition());
  EXPECT_TRUE(compile("${index:mod(2):equals(1)}").test(flowfile));
  EXPECT_TRUE(compile(" ${yes:toUpper()}").test(flowfile));
  EXPECT_FALSE(compile("${missing}").test(flowfile));
}

TEST_F(Expressions, RunLongChainsWithoutDeepStacksOrPilingUpText) {
  EXPECT_EQ(value("${n" + times(":plus(1)", 100'000) + "}"), "100042");
  EXPECT_EQ(value("${name:repeat(500):repeat(500)" + times(":append('x'):substringAfter('H')", 100) + ":length()}"),
            "2998911");
}

TEST_F(Expressions, StopAtTheirLimits) {
  const auto nested = [](std::size_t depth) { return times("${literal(", depth) + "1" + times(")}", depth); };
  EXPECT_EQ(value(nested(expression::max_nesting)), "1");
  EXPECT_THAT(refusal(nested(expression::max_nesting + 1)), HasSubstr("nest at most 100 deep"));
  EXPECT_THAT(refusal(times("${", 1'000'000) + "}"), HasSubstr("nest at most"));
  EXPECT_THAT(refusal("${n:in(1" + times(",1", expression::max_pieces) + ")}"), HasSubstr("at most 1000000"));
  for (const char* source : {"${n:repeat(${big})}", "${n:padLeft(${big})}", "${n:padRight(100000000, 'ab')}",
                             "${n:repeat(10000):replace('', ${n:repeat(10000)})}"}) {
    EXPECT_THAT(failure(source), HasSubstr("more than 64 MB"));
  }
  EXPECT_EQ(value("${empty:repeat(${big})}"), "");
}

TEST_F(Expressions, AnswerDamagedSourceWithAColumnInsideIt) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  constexpr std::string_view marks = "${}#():,'\"\\\n 1\xc3";
  for (const auto& answer : answers.at("values").as_object()) {
    for (int round = 0; round < 20; ++round) {
      std::string source = answer.key();
      source.replace(random() % source.size(), random() % 3, random() % 3, marks[random() % marks.size()]);
      try {
        compile(source);
      } catch (const SyntaxError& error) {
        EXPECT_THAT(error.column(), testing::AllOf(testing::Ge(1U), testing::Le(source.size() + 1))) << source;
      }
    }
  }
}

TEST_F(Expressions, MadeAtRandomGiveAValueOrAnError) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const std::vector<const expression::Function*> functions = expression::all_functions();
  const std::vector<std::string> atoms{"${name}",     "${n}",
                                       "${empty}",    "${missing}",
                                       "${emoji}",    "${big}",
                                       "${small}",    "${csv}",
                                       "${template}", "0",
                                       "2",           "-1.5",
                                       "null",        "true",
                                       "','",         "'UTC'",
                                       "'(a|.)*'",    "'$1'",
                                       "'abs'",       "'MD5'",
                                       "'\\\\u'",     "'yyyy[-MMM] z'",
                                       "'%e9&#x;'",   "'\xf0\x9f'",
                                       "${now()}",    "${small:toInstant()}"};
  std::size_t values = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string source = "${literal(" + pick(atoms) + ")";
    for (std::size_t calls = 1 + random() % 3; calls > 0; --calls) {
      const expression::Function& function = *pick(functions);
      if (function.name == "ip" || function.name == "hostname") continue;  // they may ask a name server
      if (function.subject == expression::Type::none) source.clear();
      source += source.empty() ? "${" : ":";
      source += fmt::format("{}(", function.name);
      const auto most = std::ranges::find(function.parameters, expression::Type::none) - function.parameters.begin();
      for (auto left = most - std::ptrdiff_t(random() % (function.optional_parameters + 1)); left > 0; --left) {
        source += pick(atoms) + (left > 1 ? "," : "");
      }
      source += ")";
    }
    try {
      EXPECT_LE(value(source + "}").size(), max_attribute_bytes);
      ++values;
    } catch (const Error& error) {
      EXPECT_STRNE(error.what(), "") << source;
    }
  }
  EXPECT_GT(values, 1500U);
}

TEST_F(Expressions, ReadDatesThatNiFiCannotOrMisreads) {
  for (const auto& [text, pattern, expected] :
       std::vector<std::array<const char*, 3>>{{"2014", "yyyy", "2013-12-31T15:00:00Z"},
                                               {"2025-06-01", "yyyy-MM-dd", "2025-05-31T15:00:00Z"},
                                               {"2025-06-01", "YYYY-MM-dd", "2025-05-31T15:00:00Z"},
                                               {"2025-06-01 10:30", "yyyy-MM-dd hh:mm", "2025-06-01T01:30:00Z"},
                                               {"2025-06-01 +01:00", "yyyy-MM-dd XXX", "2025-05-31T23:00:00Z"},
                                               {"2025-06-01 12 IST", "yyyy-MM-dd HH z", "2025-06-01T06:30:00Z"},
                                               {"2025-11-02 01 EST", "yyyy-MM-dd HH z", "2025-11-02T06:00:00Z"},
                                               {"Jun 1 10:30", "MMM d HH:mm", "1970-06-01T01:30:00Z"}}) {
    EXPECT_EQ(value(fmt::format("${{literal('{}'):toDate('{}', 'Asia/Tokyo'):toInstant()}}", text, pattern)), expected);
  }
  EXPECT_EQ(value("${literal(-1):format('yyyy-MM-dd HH:mm:ss.SSS', 'UTC')}"), "1969-12-31 23:59:59.999");
  EXPECT_THAT(failure("${n:format('HH', ${missing})}"), HasSubstr("null as argument 2"));
  EXPECT_THAT(failure("${big:toInstant():toNanos()}"), HasSubstr("overflows"));
}

TEST_F(Expressions, FromTheDataSeeNoSecretsAndEnd) {
  ASSERT_EQ(setenv("SLUICE_TEST_TOKEN", "hunter2", 1), 0);  // NOLINT(concurrency-mt-unsafe)
  flowfile.set("sly", "${SLUICE_TEST_TOKEN}#{who}${n}");
  EXPECT_EQ(value("${sly:evaluateELString()}"), "#{who}42");
  flowfile.set("sly", "${#{who}}");
  EXPECT_THAT(failure("${sly:evaluateELString()}"), HasSubstr("no valid expression"));
  flowfile.set("sly", "${sly:evaluateELString()}");
  EXPECT_THAT(failure("${sly:evaluateELString()}"), HasSubstr("nest at most"));
}

TEST_F(Expressions, WhenStrictFailInPlaceOfGuessing) {
  parameters.emplace(strict_parameter, "true");
  EXPECT_THAT(failure("${nmae:matches('x')}"), HasSubstr(R"(there is no attribute "nmae")"));
  EXPECT_THAT(failure("${literal('1,500'):gt(100)}"), HasSubstr("needs a number"));
  EXPECT_THAT(failure("${n:gt('1,500')}"), HasSubstr("needs a number"));
  EXPECT_THAT(failure("${literal(100):divide(12)}"), HasSubstr("remainder"));
  EXPECT_EQ(value("${nmae:isNull()} ${nmae:replaceNull(4):plus(1)} ${n:divide(6)}"), "true 5 7");
}

TEST_F(Expressions, NameTheAttributesThatTheyNeed) {
  EXPECT_THAT(compile("${b:append('${a}')}${c:isNull()}${fileSize}${b}").needed_attributes(),
              testing::ElementsAre("a", "b"));
}

TEST(ExpressionReference, NamesEveryFunction) {
  const std::string reference = read_file("docs/reference/expressions.md");
  for (const expression::Function* function : expression::all_functions()) {
    EXPECT_NE(reference.find(fmt::format("`{}(", function->name)), std::string::npos) << function->name;
  }
}

}  // namespace
}  // namespace sluice
