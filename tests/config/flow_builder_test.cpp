#include <gmock/gmock.h>

#include <sluice/config/load/flow_builder.hpp>

namespace sluice {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::vector<std::string> messages_of(const CheckedFlow& checked) {
  std::vector<std::string> messages;
  messages.reserve(checked.problems.size());
  for (const Problem& problem : checked.problems) messages.push_back(problem.message);
  std::ranges::sort(messages);
  return messages;
}

TEST(FlowBuilder, KeepsFractionsAndLetters) {
  EXPECT_EQ(to_text(Json::array({0.25, 1.5F, ',', true})), R"([0.25, 1.5, ",", true])");
  EXPECT_THROW(FlowBuilder().parameter("rate", std::numeric_limits<double>::infinity()), Error);
}

TEST(FlowBuilder, WritesWhatAFlowFileWouldHold) {
  FlowBuilder inner;
  inner.input("a").output("b").connect("a", "b");
  FlowBuilder builder;
  builder.set("name", "built")
      .parameter("lines", 2)
      .service("reader", "CSVReader")
      .input("in")
      .processor("split", "SplitText", {{"Line Split Count", "#{lines}"}}, {{"tasks", 2}})
      .group("inner", inner)
      .output("out")
      .connect("in", "split", {{"max_count", 7}})
      .connect("split", Json::array({"splits", "original"}), "inner/a")
      .connect("inner/b", "out");
  EXPECT_EQ(to_text(parse_json(builder.text())), to_text(parse_json(R"({
    "name": "built", "parameters": {"lines": 2}, "services": {"reader": {"type": "CSVReader"}}, "inputs": ["in"],
    "processors": {"split": {"type": "SplitText", "properties": {"Line Split Count": "#{lines}"}, "tasks": 2}},
    "groups": {"inner": {"inputs": ["a"], "outputs": ["b"], "connections": [{"from": "a", "to": "b"}]}},
    "outputs": ["out"],
    "connections": [{"from": "in", "to": "split", "max_count": 7},
                    {"from": "split", "on": ["splits", "original"], "to": "inner/a"}, {"from": "inner/b", "to": "out"}]
  })")));

  const Flow flow = builder.build({.parameters = {{"lines", "5"}}});
  EXPECT_EQ(flow.nodes.at(*flow.find("split")).setup.integer("Line Split Count"), 5);
  ASSERT_EQ(flow.inputs.size(), 1);
  ASSERT_EQ(flow.outputs.size(), 1);
  EXPECT_EQ(flow.nodes.at(flow.inputs[0].node).name, "in");
  EXPECT_EQ(flow.nodes.at(flow.outputs[0].node).name, "out");
}

TEST(FlowBuilder, HasTheMessagesOfAFlowFile) {
  FlowBuilder builder;
  builder.processor("split", "SplitText", {{"Line Split Count", "many"}})
      .processor("next", "Funel")
      .connect("split", "splitz", "next");
  const CheckedFlow checked = builder.check();
  EXPECT_FALSE(checked.flow);
  EXPECT_GE(checked.problems.size(), 3);
  EXPECT_EQ(messages_of(checked), messages_of(check_flow(parse_json(builder.text()), "flow")));
  EXPECT_THAT([&] { builder.build(); }, ThrowsMessage<Error>(HasSubstr(R"(did you mean "Funnel"?)")));
}

TEST(FlowBuilder, RefusesANameThatIsGivenTwice) {
  FlowBuilder builder;
  for (int time = 0; time < 2; ++time) builder.processor("same", "GenerateFlowFile", {}, {{"terminate", "success"}});
  EXPECT_THAT(messages_of(builder.check()), ElementsAre(HasSubstr(R"(the key "same" is repeated)")));
}

TEST(Catalog, RefusesATypeThatIsTakenOrCannotBeMade) {
  Catalog catalog = Catalog::built_in();
  Spec spec = *catalog.find("Funnel");
  EXPECT_THAT([&] { catalog.add(spec); }, ThrowsMessage<Error>(HasSubstr("already a type named Funnel")));
  spec.type = "";
  EXPECT_THAT([&] { catalog.add(spec); }, ThrowsMessage<Error>(HasSubstr("needs a name")));
  EXPECT_THAT([&] { catalog.add({.type = "Idle"}); }, ThrowsMessage<Error>(HasSubstr("needs `create`")));
}

}  // namespace
}  // namespace sluice
