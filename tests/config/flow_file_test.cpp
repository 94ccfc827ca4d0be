#include <algorithm>

#include <gmock/gmock.h>
#include <tests/support/scratch_directory.hpp>

#include <sluice/config/load/flow_file.hpp>
#include <sluice/config/reference/reference.hpp>

namespace sluice {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const LoadOptions loose{.allow_loose_ends = true};

std::vector<std::string> problems_of(std::string_view json, const LoadOptions& options = loose) {
  std::vector<std::string> lines;
  for (const Problem& problem : check_flow(parse_json(json), "f", options).problems) lines.push_back(problem.text());
  return lines;
}

const Route& route_of(const Flow& flow, std::string_view processor, std::string_view relationship) {
  const auto& routes = flow.nodes.at(flow.find(processor).value()).routes;
  return routes.at(std::ranges::find(routes, relationship, &Route::relationship) - routes.begin());
}

std::string waiting_flow(std::string_view connections) {
  return fmt::format(R"({{"processors": {{"w": {{"type": "Wait", "properties": {{"Release Signal Identifier": "k"}}}},
    "f": {{"type": "Funnel"}}, "log": {{"type": "LogMessage"}}}}, "connections": [{}]}})",
                     connections);
}

TEST(FlowFiles, TheExamplesHaveNoProblems) {
  EXPECT_THAT(check_flow_file("examples/plain.json").problems, IsEmpty());
  const CheckedFlow checked = check_flow_file("examples/wait-notify.json");
  ASSERT_THAT(checked.problems, IsEmpty());
  EXPECT_EQ(route_of(*checked.flow, "wait-chunks", "wait").disposition, Disposition::parked);
  EXPECT_EQ(route_of(*checked.flow, "wait-chunks", "expired").disposition, Disposition::dead_letter);
  EXPECT_EQ(route_of(*checked.flow, "write", "failure").disposition, Disposition::dead_letter);
  EXPECT_EQ(route_of(*checked.flow, "write", "success").disposition, Disposition::terminated);
  EXPECT_EQ(route_of(*checked.flow, "route", "filtered").disposition, Disposition::connected);
}

TEST(FlowFiles, ReportEveryMistakeOnceWithItsLine) {
  EXPECT_THAT(
      problems_of(R"({"nmae": "x", "processors": {
        "a": {"type": "SplitTxt"},
        "b": {"type": "SplitText", "terminate": ["splits", "orignal"],
              "properties": {"Line Split Count": 1, "Header Lines Count": 1}},
        "c": {"type": "UpdateAttribute", "terminate": "success", "properties": {"x": "${a:toUper()}"}},
        "c": {"type": "Funnel"},
        "d": {"type": "Funnel", "tasks": 0}},
        "connections": [{"from": "a", "on": "splits", "to": "bb"},
                        {"form": "a", "on": "splits", "to": "d"}]})",
                  {}),
      ElementsAre(R"(f:1: error: unknown key "nmae" in the flow; did you mean "name"?)",
                  R"(f:2: error: processor "a": unknown type "SplitTxt"; did you mean "SplitText"?)",
                  R"(f:3: error: processor "b" has no relationship "orignal"; did you mean "original"?)",
                  HasSubstr(R"(f:4: error: processor "b", property "Header Lines Count": SplitText has no such)"),
                  HasSubstr(R"(f:5: error: processor "c", property "x": column 5)"),
                  HasSubstr(R"(f:6: error: the key "c" is repeated in "processors" (first on line 5))"),
                  HasSubstr(R"(f:7: error: "tasks": "0" is not a whole number from 1)"),
                  HasSubstr(R"(f:7: error: processor "d": the relationship "success" leads nowhere)"),
                  HasSubstr(R"(f:8: error: "to": unknown processor "bb"; choose from "b")"),
                  R"(f:9: error: unknown key "form" in a connection; did you mean "from"?)"));
}

TEST(FlowFiles, RefuseValuesOfTheWrongShape) {
  for (const char* json :
       {"[]", "{}", R"({"processors": []})", R"({"processors": {}})", R"({"processors": {"p": 1}})",
        R"({"processors": {"p": {"type": 1}}})", R"({"processors": {"": {"type": "Funnel"}}})",
        R"({"processors": {"a\nb": {"type": "Funnel"}}})", R"({"processors": {"p": {"type": "Funnel", "every": 5}}})",
        R"({"processors": {"p": {"type": "SplitText", "properties": {"Line Split Count": null}}}})",
        R"({"processors": {"p": {"type": "Funnel"}}, "connections": {}})",
        R"({"processors": {"p": {"type": "Funnel"}}, "connections": [{"from": "p", "on": [], "to": "p"}]})",
        R"({"processors": {"p": {"type": "Funnel"}}, "settings": {"memory": "1 KB"}})"}) {
    EXPECT_THAT(problems_of(json), ElementsAre(HasSubstr("error"))) << json;
  }
}

TEST(FlowFiles, TakeEveryWayOfBalancing) {
  const auto problems = [](std::string_view balance) {
    return problems_of(fmt::format(R"({{"processors": {{"p": {{"type": "Funnel", "primary_only": true}}}},
      "connections": [{{"from": "p", "on": "success", "to": "p", "balance": {}}}]}})",
                                   balance));
  };
  for (const char* balance : {R"("round_robin")", R"("single_node")", R"("Least_Loaded")", R"({"attribute": "k"})"}) {
    EXPECT_THAT(problems(balance), IsEmpty());
  }
  EXPECT_THAT(problems(R"("round-robin")"), ElementsAre(HasSubstr(R"(did you mean "round_robin")")));
  EXPECT_THAT(problems("{}"), ElementsAre(HasSubstr(R"(needs the key "attribute")")));
}

TEST(FlowFiles, CheckHowProcessorsAreJoined) {
  EXPECT_THAT(
      problems_of(R"({"processors": {
                "g": {"type": "GenerateFlowFile", "terminate": "success"},
                "f": {"type": "Funnel", "terminate": "success"}},
                "connections": [{"from": "f", "on": "success", "to": "g"}]})",
                  {}),
      ElementsAre(HasSubstr("both connected and terminated"), HasSubstr("warning: processor \"f\" has no input"),
                  HasSubstr("is a source, and takes no input")));
}

TEST(FlowFiles, NameEachConnectionByItsEnds) {
  const Flow flow = parse_flow(R"json({"processors": {"a": {"type": "Funnel"}, "a (2)": {"type": "Funnel"}},
    "parameters": {"depth": 5}, "connections": [
      {"from": "a", "on": "success", "to": "a", "max_count": "#{depth}", "max_size": "2 KB"},
      {"from": "a", "on": "success", "to": "a (2)"}, {"from": "a", "on": ["success"], "to": "a"}]})json",
                               loose);
  EXPECT_THAT(names_of(flow.connections), ElementsAre("a -> a (success)", "a -> a (2)", "a -> a (success) (2)"));
  EXPECT_EQ(flow.connections[0].max_count, 5U);
  EXPECT_EQ(flow.connections[0].max_size, kibibytes(2));
  EXPECT_THAT(route_of(flow, "a", "success").connections, ElementsAre(0, 1, 2));
}

TEST(FlowFiles, ParkAWaitThatLoopsBack) {
  const std::string through_funnel = waiting_flow(R"({"from": "w", "on": "wait", "to": "f"},
    {"from": "f", "on": "success", "to": "w"}, {"from": "w", "on": "success", "to": "log"})");
  EXPECT_THAT(problems_of(through_funnel), IsEmpty());
  const Flow flow = parse_flow(through_funnel, loose);
  EXPECT_EQ(route_of(flow, "w", "wait").disposition, Disposition::parked);
  EXPECT_THAT(names_of(flow.connections), ElementsAre("f -> w", "w -> log"));
  EXPECT_THAT(route_of(flow, "w", "success").connections, ElementsAre(1));

  EXPECT_THAT(problems_of(waiting_flow(
                  R"({"from": "w", "on": "wait", "to": "log"}, {"from": "log", "on": "success", "to": "w"})")),
              ElementsAre(HasSubstr("do not pass \"log\"")));
}

TEST(FlowFiles, KeepAConnectionThatWaitSharesOrThatLeadsAway) {
  const Flow shared = parse_flow(waiting_flow(R"({"from": "w", "on": ["wait", "expired"], "to": "w"})"), loose);
  EXPECT_EQ(route_of(shared, "w", "wait").disposition, Disposition::parked);
  EXPECT_THAT(route_of(shared, "w", "expired").connections, ElementsAre(0));
  const Flow away = parse_flow(waiting_flow(R"({"from": "w", "on": "wait", "to": "log"})"), loose);
  EXPECT_EQ(route_of(away, "w", "wait").disposition, Disposition::connected);
}

TEST(FlowFiles, ScheduleProcessors) {
  const std::string json = R"({"processors": {"g": {"type": "GenerateFlowFile", "tasks": 4},
    "f": {"type": "Funnel", "tasks": 4, "every": "25 millis", "disabled": true},
    "fast": {"type": "GenerateFlowFile", "every": "0 sec"}}})";
  EXPECT_THAT(problems_of(json), ElementsAre(HasSubstr("warning: processor \"g\" runs as one task")));
  const Flow flow = parse_flow(json, loose);
  EXPECT_EQ(flow.nodes[0].tasks, 1U);
  EXPECT_EQ(flow.nodes[0].every, flow.nodes[0].setup.spec().default_every);
  EXPECT_EQ(flow.nodes[1].tasks, 4U);
  EXPECT_EQ(flow.nodes[1].every, 25ms);
  EXPECT_TRUE(flow.nodes[1].disabled);
  EXPECT_EQ(flow.nodes[2].every, std::nullopt);
}

TEST(FlowFiles, TakeOverridesOfParametersAndSettings) {
  const testing::ScratchDirectory scratch;
  const std::string json = R"({"parameters": {"text": 0.10}, "settings": {"threads": 2, "memory": "8 MB"},
    "processors": {"p": {"type": "UpdateAttribute", "terminate": "success", "properties": {"a": "#{text}"}}}})";
  EXPECT_EQ(parse_flow(json).nodes[0].setup.text("a"), "0.10");

  const Flow flow = parse_flow(json, {.parameters = load_parameters(scratch.write("p", R"({"text": true})")),
                                      .settings_file = scratch.write("s", R"({"threads": 3})")});
  EXPECT_EQ(flow.nodes[0].setup.text("a"), "true");
  EXPECT_EQ(flow.settings.threads, 3U);
  EXPECT_EQ(flow.settings.memory, mebibytes(8));
  EXPECT_THAT([&] { parse_flow(json, {.parameters = {{"txet", "x"}}}); },
              ::testing::ThrowsMessage<Error>(HasSubstr("no such parameter; did you mean \"text\"?")));
}

TEST(FlowFiles, OrderAndExpireQueues) {
  const auto flow = [](std::string_view queue) {
    return fmt::format(R"({{"processors": {{"p": {{"type": "Funnel"}}}},
                           "connections": [{{"from": "p", "on": "success", "to": "p", {}}}]}})",
                       queue);
  };
  const Connection ordered =
      parse_flow(flow(R"("prioritizers": ["priority", "Newest", "oldest", "fifo"], "expire_after": "2 min")"))
          .connections[0];
  EXPECT_THAT(ordered.prioritizers,
              ElementsAre(Prioritizer::priority, Prioritizer::newest, Prioritizer::oldest, Prioritizer::fifo));
  EXPECT_EQ(ordered.expire_after, 2min);
  EXPECT_EQ(parse_flow(flow(R"("expire_after": "0 sec")")).connections[0].expire_after, std::nullopt);
  EXPECT_THAT(problems_of(flow(R"("prioritizers": ["newst", "fifo", "fifo"])")),
              ElementsAre(HasSubstr(R"(did you mean "newest"?)"), HasSubstr(R"(names "fifo" twice)")));
}

TEST(FlowFiles, RetryRelationshipsThatExist) {
  const auto flow = [](std::string_view type, std::string_view retry) {
    return fmt::format(R"({{"processors": {{"p": {{"type": {}, "penalty": "2 sec", "retry": {{{}}}}}}}}})", type,
                       retry);
  };
  const std::string_view put = R"("PutFile", "properties": {"Directory": "out"})";
  const Node node = parse_flow(flow(put, R"("on": "failure", "attempts": 3, "backoff": "1 hour")"), loose).nodes[0];
  EXPECT_THAT(node.retry.relationships, ElementsAre("failure"));
  EXPECT_EQ(node.retry.attempts, 3U);
  EXPECT_EQ(node.retry.backoff, 1h);
  EXPECT_EQ(node.retry.max_backoff, 1h);
  EXPECT_EQ(node.penalty, 2s);
  EXPECT_EQ(parse_flow(flow(put, R"("on": ["failure"], "max_backoff": "1 sec")"), loose).nodes[0].retry.backoff, 1s);

  EXPECT_THAT(problems_of(flow(put, R"("on": "failur")")), ElementsAre(HasSubstr(R"(did you mean "failure"?)")));
  EXPECT_THAT(problems_of(flow(put, R"("attempts": 1)")), ElementsAre(HasSubstr(R"(needs the key "on")")));
  EXPECT_THAT(problems_of(flow(put, R"("on": "failure", "backoff": "2 sec", "max_backoff": "1 sec")")),
              ElementsAre(HasSubstr("is shorter than")));
  EXPECT_THAT(problems_of(flow(R"("GenerateFlowFile")", R"("on": "success")")), ElementsAre(HasSubstr("is a source")));
  EXPECT_THAT(problems_of(flow(R"("Wait", "properties": {"Release Signal Identifier": "k"})", R"("on": "failure")")),
              ElementsAre(HasSubstr("parks its flowfiles")));
}

TEST(FlowFiles, SetTheDiskAndProvenance) {
  const testing::ScratchDirectory scratch;
  const auto flow = [](std::string_view settings) {
    return fmt::format(R"({{"parameters": {{"disk": "/a"}}, "settings": {{{}}},
                           "processors": {{"p": {{"type": "Funnel", "terminate": "success"}}}}}})",
                       settings);
  };
  const Settings settings =
      parse_flow(
          flow(R"("swap_threshold": 5, "signal_retention": "1 hour", "disk": "2 GB",
    "disk_reserve": "0 B", "metadata_directory": "#{disk}/m", "content_directories": ["#{disk}/c", "/b"],
    "provenance_directories": "p", "provenance": {"max_size": "2 MB", "max_age": "1 day", "content_size": "0 B"})"),
          {.settings_file = scratch.write(
               "s", R"({"provenance_directories": ["q"], "provenance": {"enabled": false, "content_age": "1 min"}})")})
          .settings;
  EXPECT_EQ(settings.swap_threshold, 5U);
  EXPECT_EQ(settings.signal_retention, 1h);
  EXPECT_EQ(settings.disk, gibibytes(2));
  EXPECT_EQ(settings.disk_reserve, ByteSize{});
  EXPECT_EQ(settings.metadata_directory, "/a/m");
  EXPECT_THAT(settings.content_directories, ElementsAre("/a/c", "/b"));
  EXPECT_THAT(settings.provenance_directories, ElementsAre("q"));
  EXPECT_FALSE(settings.provenance.enabled);
  EXPECT_EQ(settings.provenance.max_size, mebibytes(2));
  EXPECT_EQ(settings.provenance.max_age, 24h);
  EXPECT_EQ(settings.provenance.content_size, ByteSize{});
  EXPECT_EQ(settings.provenance.content_age, 1min);

  for (const char* wrong :
       {R"("swap_threshold": 0)", R"("signal_retention": "0 sec")", R"("content_directories": [""])",
        R"("content_directories": ["a", "a"])", R"("metadata_directory": 1)", R"("provenance": {"max_size": "0 B"})",
        R"("provenance": {"enable": true})"}) {
    EXPECT_THAT(problems_of(flow(wrong)), ElementsAre(HasSubstr("error"))) << wrong;
  }
}

TEST(FlowFiles, StopAfterTooManyErrors) {
  std::string json = "{";
  for (int key = 0; key < 1000; ++key) json += fmt::format("\"k{}\": 1,", key);
  const auto problems = problems_of(json + "}");
  ASSERT_EQ(problems.size(), 201U);
  EXPECT_EQ(problems.back(), "f: error: stopped after 200 errors");
}

/// Declares each service that the example names, as the example of the first type of its kind.
void add_services(const Catalog& catalog, const Spec& spec, Json& services) {
  const Json example = parse_json(spec.example.empty() ? "{}" : spec.example);
  std::vector<PropertySpec> properties = spec.properties;
  for (const Json& member : example.items) {
    const bool is_declared = std::ranges::count(spec.properties, member.key, &PropertySpec::name) > 0;
    if (!is_declared && spec.dynamic_properties) properties.emplace_back(*spec.dynamic_properties).name = member.key;
  }
  for (const PropertySpec& property : properties) {
    const Json* name = example.find(property.name);
    if (property.type != PropertyType::service || name == nullptr || services.find(name->text) != nullptr) continue;
    const auto provider =
        std::ranges::find(catalog.specs(), property.service, [](const auto& entry) { return entry.second->provides; });
    ASSERT_NE(provider, catalog.specs().end()) << property.service;
    services.add(name->text, *reference::manual_json(*provider->second).find("example"));
    add_services(catalog, *provider->second, services);
  }
}

TEST(Reference, EveryExampleIsValid) {
  const Catalog catalog = Catalog::built_in();
  for (const auto& [type, spec] : catalog.specs()) {
    const Json example = *reference::manual_json(*spec).find("example");
    Json services = Json::object();
    add_services(catalog, *spec, services);
    if (!spec->provides.empty()) services.add("the example", example);
    const Json processor = spec->provides.empty() ? example : Json::object({{"type", "Funnel"}});
    const Json flow = Json::object({{"services", services}, {"processors", Json::object({{"p", processor}})}});
    EXPECT_THAT(problems_of(to_text(flow)), IsEmpty()) << type;
  }
}

TEST(Reference, ThePagesInTheDocsAreUpToDate) {
  const Catalog catalog = Catalog::built_in();
  auto pages = reference::reference_pages(catalog);
  EXPECT_TRUE(pages.contains("modules/standard.md"));
  // A build that left a module out cannot know the whole index.
  if (pages.size() <= catalog.modules().size()) pages.erase("processors.md");
  for (const auto& [path, text] : pages) {
    std::ostringstream page;
    page << std::ifstream("docs/reference/" + path).rdbuf();
    EXPECT_TRUE(page.str() == text) << path << ": run: cmake --build build --target docs";
  }
}

}  // namespace
}  // namespace sluice
