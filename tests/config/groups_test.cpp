#include <cstdlib>

#include <gmock/gmock.h>
#include <tests/support/flow_problems.hpp>
#include <tests/support/scratch_directory.hpp>

#include <sluice/config/json/json.hpp>
#include <sluice/config/load/flow_file.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using testing::texts_of;

std::vector<std::string> problems_of(std::string_view json, const LoadOptions& options = {}) {
  return texts_of(check_flow(parse_json(json), "f", options).problems);
}

std::string value_of(const Flow& flow, std::string_view node, std::string_view property) {
  return flow.nodes.at(flow.find(node).value()).setup.text(property);
}

TEST(Groups, AreLaidFlatUnderTheirFullNames) {
  const Flow flow = parse_flow(R"({"parameters": {"a": "top", "b": "top"}, "inputs": "in",
    "groups": {"g": {"inputs": ["in"], "outputs": {"out": {"comment": "x", "position": [1, 2.5]}}, "terminate": "out",
      "concurrency": "one_batch", "outbound": "batch", "parameters": {"a": "#{a}/g"},
      "groups": {"h": {"inputs": "in", "outputs": "out",
        "processors": {"p": {"type": "UpdateAttribute", "properties": {"x": "#{a} #{b}"}}},
        "connections": [{"from": "in", "to": "p"}, {"from": "p", "on": "success", "to": "out"}]}},
      "connections": [{"from": "in", "to": "h/in"}, {"from": "h/out", "to": "out"}]}},
    "connections": [{"from": "in", "to": "g/in"}]})");
  EXPECT_THAT(names_of(flow.nodes), ElementsAre("in", "g/in", "g/h/in", "g/h/p", "g/h/out", "g/out"));
  EXPECT_EQ(value_of(flow, "g/h/p", "x"), "top/g top");
  ASSERT_EQ(flow.exclusive_groups.size(), 1);
  EXPECT_THAT(flow.exclusive_groups[0].members, ElementsAre(1, 2, 3, 4, 5));
  EXPECT_THAT(flow.exclusive_groups[0].inputs, ElementsAre(1));
  EXPECT_THAT(flow.exclusive_groups[0].outputs, ElementsAre(5));
  for (const Connection& queue : flow.connections) EXPECT_EQ(queue.max_count == 0, queue.name == "g/h/out -> g/out");
}

TEST(Groups, AreEnteredAndLeftOnlyByTheirPorts) {
  EXPECT_THAT(
      problems_of(R"({"processors": {"f": {"type": "Funnel"}},
    "groups": {"g": {"inputs": "in", "outputs": "out", "processors": {"p": {"type": "Funnel"}}, "outbound": "batch",
      "connections": [{"from": "in", "to": "p"}, {"from": "p", "on": "success", "to": "out"}]}},
    "connections": [{"from": "f", "on": "success", "to": "g/p"},
                    {"from": "f", "on": "success", "to": "g/out"},
                    {"from": "f", "on": "success", "to": "g/ni"},
                    {"from": "f", "to": "f"}]})"),
      ElementsAre(HasSubstr(R"(f:2: error: "outbound": "batch" needs a "concurrency")"),
                  HasSubstr(R"(f:2: error: output "g/out" leads nowhere)"),
                  HasSubstr(R"(f:4: error: "to": processor "g/p" is inside a group)"),
                  HasSubstr(R"(f:5: error: "to": from here, a connection can only start at output "g/out")"),
                  HasSubstr(R"(did you mean "g/in")"), HasSubstr(R"(f:7: error: a connection needs the key "on")")));
}

TEST(GroupFiles, ReportMistakesInTheirOwnFile) {
  const testing::ScratchDirectory directory;
  directory.write("parts/a.json", R"({"parameters": {"own": 1}, "groups": {"again": {"file": "a.json"}},
    "processors": {"p": {"type": "GenerateFlowFile", "terminate": "success", "properties": {"x": "#{outer}"}}}})");
  directory.write("broken.json", "{\n\n]");
  const auto top = directory.write("top.json", R"({"parameters": {"outer": 1}, "groups": {
    "a": {"file": "parts/a.json", "parameters": {"onw": 2}},
    "b": {"file": "none.json"}, "c": {"file": "broken.json"}}})");
  EXPECT_THAT(
      texts_of(check_flow_file(top).problems),
      ElementsAre(AllOf(HasSubstr("top.json:2:"), HasSubstr(R"(did you mean "own")")),
                  HasSubstr(R"(top.json:3: error: the group file "none.json" is neither)"),
                  HasSubstr("broken.json:3: error: broken JSON"),
                  HasSubstr(R"(a.json:1: error: the group file "a.json" includes itself)"),
                  AllOf(HasSubstr(R"(a.json:2: error: processor "a/p")"), HasSubstr(R"(no parameter "outer")"))));
  EXPECT_THAT(texts_of(check_flow_file(top, {.self_contained = true}).problems), Each(HasSubstr("may not be read")));
}

TEST(GroupFiles, ThatMultiplyAreRefusedAtTheLimit) {
  const testing::ScratchDirectory directory;
  for (int level = 0; level < 40; ++level) {
    directory.write(
        fmt::format("{}.json", level),
        fmt::format(R"({{"groups": {{"a": {{"file": "{0}.json"}}, "b": {{"file": "{0}.json"}}}}}})", level + 1));
  }
  directory.write("40.json", "{}");
  EXPECT_THAT(texts_of(check_flow_file(directory / "0.json").problems), ElementsAre(HasSubstr("at most 10000 groups")));
}

std::string flow_with_secret(std::string_view declaration, std::string_view properties = R"("Password": "#{key}")") {
  return fmt::format(R"({{"parameters": {{"key": {}}}, "groups": {{"g": {{"parameters": {{"copy": "#{{key}}"}},
    "processors": {{"p": {{"type": "Vault", "properties": {{{}}}}}}}}}}}}})",
                     declaration, properties);
}

class Secrets : public ::testing::Test {
 protected:
  Secrets() {
    Spec vault = *Catalog::built_in().find("Funnel");
    vault.type = "Vault";
    vault.properties = {{.name = "Password", .is_secret = true},
                        {.name = "Pin", .type = PropertyType::integer, .is_secret = true},
                        {.name = "Note", .expressions = Expressions::flowfile}};
    catalog.add(vault);
  }

  std::string password(std::string_view declaration) const {
    return value_of(parse_flow(flow_with_secret(declaration), options), "g/p", "Password");
  }

  Catalog catalog;
  LoadOptions options{.catalog = &catalog, .allow_loose_ends = true};
  testing::ScratchDirectory directory;
};

TEST_F(Secrets, ComeFromTheCommandTheEnvironmentOrAFileInThatOrder) {
  const std::string declaration = fmt::format(R"({{"env": "SLUICE_TEST_KEY", "file": "{}"}})",
                                              directory.write("key", "\xEF\xBB\xBF filed\r\n").string());
  EXPECT_EQ(password(declaration), " filed");
  EXPECT_EQ(password(R"({"env": "SLUICE_TEST_KEY", "value": "default"})"), "default");
  EXPECT_THAT(problems_of(flow_with_secret(R"({"env": "SLUICE_TEST_KEY"})"), options),
              ElementsAre(HasSubstr("has no value; set the environment variable SLUICE_TEST_KEY")));
  EXPECT_THAT(problems_of(flow_with_secret(R"({"file": "none"})"), options), ElementsAre(HasSubstr("no such file")));
  setenv("SLUICE_TEST_KEY", "set", 1);  // NOLINT(concurrency-mt-unsafe)
  EXPECT_EQ(password(declaration), "set");
  options.parameters["key"] = "given";
  EXPECT_EQ(password(declaration), "given");
  unsetenv("SLUICE_TEST_KEY");  // NOLINT(concurrency-mt-unsafe)
}

TEST_F(Secrets, AreNeverShownNorPutWhereTheyCouldBe) {
  options.parameters["key"] = "hunter2";
  for (const char* use : {R"("Pin": "#{key}")", R"("Note": "#{key}")", R"("Note": "${a:append(#{ 'copy' })}")"}) {
    EXPECT_THAT(problems_of(flow_with_secret(R"({"secret": true})", use), options),
                ElementsAre(AllOf(HasSubstr("error"), Not(HasSubstr("hunter2")))));
  }
  EXPECT_THAT(problems_of(flow_with_secret(R"({"env": "X", "secret": false})", R"("Note": "#{key}")"), options),
              IsEmpty());
  EXPECT_THAT([&] { load_parameters(directory.write("p.json", R"({"key" "hunter2"})")); },
              ::testing::ThrowsMessage<Error>(AllOf(HasSubstr("broken JSON"), Not(HasSubstr("hunter2")))));
}

}  // namespace
}  // namespace sluice
