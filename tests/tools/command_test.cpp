#include <gmock/gmock.h>
#include <tests/support/process.hpp>

#include <sluice/config/json/json.hpp>

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

/// Exit code 2, nothing on stdout, and the cause on stderr.
void expect_refusal(const std::vector<std::string>& arguments, const std::string& cause) {
  const Finished finished = run_sluice(arguments);
  EXPECT_EQ(finished.exit_code, 2) << cause;
  EXPECT_EQ(finished.out, "");
  EXPECT_THAT(finished.err, HasSubstr(cause));
}

TEST(Command, ExplainsItself) {
  const Finished help = run_sluice({"--help"});
  EXPECT_EQ(help.exit_code, 0);
  EXPECT_THAT(help.out, AllOf(HasSubstr("run"), HasSubstr("validate"), HasSubstr("schema")));
  EXPECT_THAT(run_sluice({"run", "--help"}).out, HasSubstr("--once"));
  EXPECT_THAT(run_sluice({"--version"}).out, ::testing::MatchesRegex("sluice [0-9.]+\n"));
}

TEST(Command, RefusesBadUsage) {
  expect_refusal({}, "Usage");
  expect_refusal({"valdate", "x"}, "did you mean \"validate\"?");
  expect_refusal({"run"}, "FLOW");
  expect_refusal({"run", "x", "--onec"}, "--onec");
  expect_refusal({"run", "x", "--param", "in"}, "NAME=VALUE");
  expect_refusal({"run", "x", "--data", ""}, "the path is empty");
  expect_refusal({"run", "x", "--log-level", "loud"}, "loud");
  expect_refusal({"run", "missing.json"}, "missing.json: error: cannot read it: No such file");
  expect_refusal({"run", "examples"}, "Is a directory");
  expect_refusal({"describe", "SplitTxt"}, "did you mean \"SplitText\"?");
}

TEST(Command, EvaluatesExpressions) {
  EXPECT_EQ(run_sluice({"expr", "--attr", "a=x=[1,2]", "${a:toUpper()}#{b}", "--param", "b=!"}).out, "X=[1,2]!\n");
  EXPECT_EQ(run_sluice({"expr", "${a}${b}", "--attr", "a=", "--attr", "b=2"}).out, "2\n");
  EXPECT_EQ(run_sluice({"expr", "${absent}"}).out, "\n");
  EXPECT_EQ(run_sluice({"expr", ""}).out, "\n");
  EXPECT_EQ(run_sluice({"expr", "${literal(1):divide(0)}"}).exit_code, 1);
  expect_refusal({"expr", "${a:nope()}"}, "column 5");
}

TEST(Command, ListsAndDescribesTypes) {
  const Json list = parse_json(run_sluice({"list", "--json"}).out, JsonSyntax::standard);
  ASSERT_GE(list.items.size(), 12U);
  const std::string text = run_sluice({"list"}).out;
  const std::string schema = to_text(parse_json(run_sluice({"schema"}).out, JsonSyntax::standard));
  for (const Json& manual : list.items) {
    const std::string& type = manual.find("type")->text;
    EXPECT_THAT(text, HasSubstr(type));
    EXPECT_THAT(schema, HasSubstr(R"({"const": ")" + type));
    EXPECT_EQ(to_text(parse_json(run_sluice({"describe", type, "--json"}).out)), to_text(manual));
  }
  EXPECT_THAT(run_sluice({"describe", "splittext"}).out, AllOf(HasSubstr("Line Split Count"), HasSubstr("original")));
}

TEST(Command, ValidatesWithoutLookingAtTheFlowsDirectories) {
  const Finished valid = run_sluice({"validate", "examples/wait-notify.json", "--param", "in=no/such/directory"});
  EXPECT_EQ(valid.exit_code, 0);
  EXPECT_EQ(valid.out, "examples/wait-notify.json is valid\n");

  const Finished invalid = run_sluice({"validate", "examples/plain.json", "--param", "chunk_lines=x", "--json"});
  EXPECT_EQ(invalid.exit_code, 2);
  EXPECT_THAT(to_text(parse_json(invalid.out)), AllOf(HasSubstr(R"("valid": false)"), HasSubstr(R"("line": 7)")));
}

/// Runs one test, given as the members of its object.
Finished run_flow_test(const std::string& members) {
  const ScratchDirectory scratch;
  return run_sluice({"test", scratch.write("t.json", R"({"tests": [{)" + members + "}]}")});
}

std::string verdict_on(const std::string& members) { return run_flow_test(members).out; }

const std::string passed = "1 passed, 0 failed\n";
const std::string splitting = R"("flow": {"processors": {"p": {"type": "SplitText", "terminate": "original",
  "properties": {"Line Split Count": 1}}}}, "inputs": [{"to": "p", "content": "a\nb"}], )";

TEST(FlowTests, SayHowTheResultDiffers) {
  const Finished finished = run_flow_test(splitting + R"("expect": {"p.splits": [
    {"content": "x", "attributes": {"fragment.index": 2, "fragment.count": null, "colour": "red"}}, {}]})");
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.out, AllOf(HasSubstr(R"(p.splits #1: content: expected "x", got "a")"),
                                  HasSubstr(R"(attribute "fragment.index": expected "2", got "1")"),
                                  HasSubstr(R"(attribute "fragment.count": expected it to be absent, got "2")"),
                                  HasSubstr(R"(attribute "colour": expected "red", but it is absent)"),
                                  Not(HasSubstr("#2")), EndsWith("\n0 passed, 1 failed\n")));
  EXPECT_THAT(verdict_on(splitting + R"("expect": {})"),
              HasSubstr(R"(p.splits: expected 0 flowfiles, got 2: "a", "b")"));
  EXPECT_THAT(verdict_on(splitting + R"("expect": {"p.split": []})"), HasSubstr(R"(did you mean "p.splits"?)"));
}

TEST(FlowTests, IgnoreOrderOnlyWhenAskedTo) {
  const std::string test = splitting + R"("expect": {"p.splits": [{}, {"content": "a"}]})";
  EXPECT_NE(verdict_on(test), passed);
  EXPECT_EQ(verdict_on(test + R"(, "unordered": true)"), passed);
  EXPECT_THAT(
      verdict_on(splitting + R"("unordered": true, "expect": {"p.splits": [{"content": "a"}, {"content": "a"}]})"),
      HasSubstr(R"(#2: content: expected "a", got "b")"));
}

TEST(FlowTests, CompareBytesAndJson) {
  const auto verdict = [](const std::string& input, const std::string& expected) {
    return verdict_on(R"("flow": {"processors": {"p": {"type": "Funnel"}}}, "inputs": [{"to": "p", )" + input +
                      R"(}], "expect": {"p.success": [{)" + expected + "}]}");
  };
  EXPECT_EQ(verdict(R"("content_base64": "AGE=")", R"("content": "\u0000a")"), passed);
  EXPECT_EQ(verdict(R"("content": "{\"b\": [1.50], \"a\": 0}")", R"("content_json": {"a": -0.0, "b": [15e-1]})"),
            passed);
  EXPECT_THAT(verdict(R"("content_json": {"a": [9007199254740993]})", R"("content_json": {"a": [9007199254740992]})"),
              HasSubstr("at .a[0]: expected 9007199254740992, got 9007199254740993"));
  EXPECT_THAT(verdict(R"("content_json": {"a": 1, "b": 2})", R"("content_json": {"b": 2})"),
              HasSubstr("at .a: expected nothing, got 1"));
  EXPECT_THAT(verdict(R"("content": "[1,]")", R"("content_json": [1])"), HasSubstr("expected JSON"));
}

TEST(FlowTests, FailOnWhatWasNotExpected) {
  const std::string dividing = R"("inputs": [{"to": "p"}], "flow": {"processors": {"p": {"type": "UpdateAttribute",
    "properties": {"a": "${literal(1):divide(0)}"}}}})";
  EXPECT_THAT(verdict_on(dividing), AllOf(HasSubstr("p.failure: expected 0 flowfiles, got 1"), HasSubstr("zero")));
  EXPECT_EQ(verdict_on(dividing + R"(, "expect": {"p.failure": [{}]})"), passed);
  EXPECT_THAT(verdict_on(dividing + R"(, "invalid": true)"), HasSubstr("but it is valid"));
  EXPECT_THAT(verdict_on(R"("flow": "lost.json", "invalid": true)"), HasSubstr("there is no flow file"));

  const std::string waiting = R"("inputs": [{"to": "p"}],
    "flow": {"processors": {"p": {"type": "Wait", "properties": {"Release Signal Identifier": "k"}}}})";
  EXPECT_THAT(verdict_on(waiting), HasSubstr("p.wait: expected 0 flowfiles, got 1"));
  EXPECT_THAT(verdict_on(waiting + R"(, "advance": "1 h")"), HasSubstr("p.expired: expected 0 flowfiles, got 1"));
  EXPECT_EQ(verdict_on(waiting + R"(, "advance": "1 h", "expect": {"p.failure": [{}]})"), passed);
}

TEST(FlowTests, RefuseAMalformedFile) {
  const Finished finished =
      run_flow_test(splitting + R"("expcet": {}, "expect": {"p.splits": [{"content_base64": "?"}]})");
  EXPECT_EQ(finished.exit_code, 2);
  EXPECT_THAT(finished.err, AllOf(HasSubstr(R"(t.json:2: error: unknown key "expcet")"), HasSubstr("not Base64")));
}

TEST(FlowTests, RunOnTheProductionFlowFile) {
  const Finished finished = run_sluice({"test", "examples/wait-notify.test.json", "--json"});
  EXPECT_EQ(finished.exit_code, 0) << finished.out;
  EXPECT_EQ(parse_json(finished.out).find("passed")->text, "4");
  EXPECT_FALSE(std::filesystem::exists("out/five.txt"));
}

}  // namespace
}  // namespace sluice::testing
