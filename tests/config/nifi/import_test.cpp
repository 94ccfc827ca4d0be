#include <random>

#include <gmock/gmock.h>
#include <tests/support/flow_problems.hpp>
#include <tests/support/scratch_directory.hpp>

#include <sluice/config/load/flow_file.hpp>
#include <sluice/config/nifi/import.hpp>

namespace sluice {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::texts_of;
using ::testing::ThrowsMessage;

std::string sample(const std::string& name) { return read_document("tests/config/nifi/" + name); }

nifi::ImportedFlow imported(std::string_view text, const LoadOptions& options = {}) {
  return nifi::import_nifi(nifi::parse_flow_document(text), "f", options);
}

/// `type` and `more` are those of a processor "p", whose relationships are all let go.
nifi::ImportedFlow imported_processor(std::string_view type, std::string_view more, std::string_view services = "",
                                      const Catalog* catalog = nullptr) {
  return imported(fmt::format(R"({{"flowContents": {{"controllerServices": [{}], "processors": [
    {{"identifier": "1", "name": "p", "type": "org.apache.nifi.{}", {}}}]}}}})",
                              services, type, more),
                  {.catalog = catalog, .allow_loose_ends = true});
}

std::string processor_text(const nifi::ImportedFlow& flow) { return to_text(*flow.file.find("processors")->find("p")); }

TEST(Import, GivesTheSameShortFlowFromEachOfNiFisFiles) {
  const std::string definition = sample("definition.json");
  std::string whole_flow = definition;
  whole_flow.replace(whole_flow.find("flowContents"), 12, "rootGroup");
  const std::string snapshot = R"({"header": {}, "content": {"flowSnapshot": )" + definition + "}}";
  for (const std::string& text : {definition, whole_flow, snapshot, sample("flow.xml")}) {
    const nifi::ImportedFlow flow = imported(text);
    EXPECT_THAT(texts_of(flow.checked.problems),
                ElementsAre(HasSubstr(R"(warning: processor "make", property "file.size")")));
    EXPECT_EQ(to_indented_text(flow.file), to_indented_text(parse_json(sample("expected.json"))));
  }
}

TEST(Import, KeepsTheOrderOfPrioritizers) {
  const Flow flow = parse_flow(to_wrapped_text(imported(sample("definition.json")).file));
  const auto queue = std::ranges::find(flow.connections, "make -> cut/port", &Connection::name);
  ASSERT_NE(queue, flow.connections.end());
  EXPECT_THAT(queue->prioritizers, ElementsAre(Prioritizer::priority, Prioritizer::newest));
}

TEST(Import, KeepsWhatAnOldTemplateMeant) {
  const Flow flow = parse_flow(sample("template.xml"));
  const Node& make = flow.nodes.at(flow.find("part/make").value());
  const Node& tag = flow.nodes.at(flow.find("part/tag").value());
  EXPECT_EQ(make.setup.integer("Batch Size"), 7);
  EXPECT_EQ(make.every, std::chrono::days(36'500));
  EXPECT_FALSE(tag.every);
  EXPECT_EQ(tag.setup.expression("where").text({}), "#{plain} NORTH");
  EXPECT_EQ(tag.setup.expression("where").source(), "##{plain} ${'zone':replaceNull(#{zone}):toUpper()}");
  EXPECT_EQ(flow.connections.at(0).max_count, 0);
}

TEST(Import, ReadsGzipAndRefusesAPartOfIt) {
  const testing::ScratchDirectory directory;
  const std::string packed = directory / "flow.xml.gz";
  // NOLINTNEXTLINE(bugprone-command-processor, concurrency-mt-unsafe)
  ASSERT_EQ(std::system(("gzip < tests/config/nifi/flow.xml > " + packed).c_str()), 0);
  EXPECT_EQ(load_flow(packed).name, "sample");
  std::filesystem::resize_file(packed, 200);
  EXPECT_THAT([&] { load_flow(packed); }, ThrowsMessage<Error>(HasSubstr("damaged or cut short")));
}

TEST(Import, NeverResolvesAnEntity) {
  const testing::ScratchDirectory directory;
  const std::string text =
      fmt::format(R"(<!DOCTYPE template [<!ENTITY x SYSTEM "{}">]><template><name>&x;</name></template>)",
                  directory.write("private", "hunter2").string());
  EXPECT_THAT([&] { parse_flow(text); }, ThrowsMessage<Error>(AllOf(HasSubstr("DOCTYPE"), Not(HasSubstr("hunter2")))));
  EXPECT_THAT([] { parse_flow("<template>\n<a></b>"); }, ThrowsMessage<Error>(HasSubstr("flow:2: error: broken XML")));
  EXPECT_THAT([] { parse_flow("<html/>"); }, ThrowsMessage<Error>(HasSubstr("neither a NiFi template")));
}

TEST(Import, NamesAllThatItCannotCarryOverAndWritesTheRest) {
  const nifi::ImportedFlow flow = imported(R"({"flowContents": {"processors": [
    {"identifier": "1", "name": "mail", "type": "com.example.PutFile", "properties": {"To": "me", "Key": "enc{01}"}},
    {"identifier": "2", "name": "cut", "type": "org.apache.nifi.SplitText", "autoTerminatedRelationships": ["splits", "original"],
     "properties": {"Line Split Count": "many",
                    "Shred": "true", "Unset": null}}],
    "processGroups": [{"name": "shared", "versionedFlowCoordinates": {"flowId": "x"}}],
    "remoteProcessGroups": [{"identifier": "3", "name": "far"}],
    "connections": [{"source": {"id": "1"}, "destination": {"id": "2"}, "selectedRelationships": ["done"]},
                    {"source": {"id": "1"}, "destination": {"id": "9", "groupId": "3"}, "selectedRelationships": ["done"]}]}})");
  EXPECT_FALSE(flow.checked.flow);
  EXPECT_THAT(
      texts_of(flow.checked.problems),
      ElementsAre(
          HasSubstr(
              R"(f:2: error: the parameter "mail.key" has no value; set the environment variable SLUICE_MAIL_KEY)"),
          HasSubstr(R"(f:2: error: processor "mail": Sluice does not have the NiFi extension "com.example.PutFile")"),
          HasSubstr(R"(f:3: warning: processor "cut" is imported disabled)"),
          HasSubstr(R"(f:5: error: processor "cut", property "Shred": it cannot be carried over)"),
          HasSubstr(R"(f:6: error: group "shared" is only a reference)"),
          HasSubstr(R"(f:7: error: processor "far": Sluice does not have NiFi's RemoteProcessGroup)")));
  EXPECT_THAT(to_text(flow.file), HasSubstr(R"("properties": {"To": "me", "Key": "#{mail.key}"})"));
}

TEST(Import, RunsWithASecretInTheClearButNeverWritesIt) {
  Catalog catalog;
  Spec vault = *Catalog::built_in().find("Funnel");
  vault.type = "Vault";
  vault.properties = {{.name = "Request Username"}, {.name = "Request Password", .is_secret = true}};
  catalog.add(vault);
  const LoadOptions options{.catalog = &catalog, .allow_loose_ends = true};
  const std::string text = R"({"flowContents": {"processors": [
    {"name": "p", "type": "org.apache.nifi.Vault", "properties": {"request-password": "hunter2"}}]}})";
  EXPECT_EQ(parse_flow(text, options).nodes.at(0).setup.text("Request Password"), "hunter2");
  EXPECT_THAT(to_text(imported(text, options).file),
              AllOf(HasSubstr("#{p.request-password}"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(
      texts_of(
          imported_processor("Vault", R"("properties": {"Request Username": "me"})", "", &catalog).checked.problems),
      ElementsAre(HasSubstr("SLUICE_P_REQUEST_PASSWORD")));
}

TEST(Import, GivesEachCacheServerOneNamespace) {
  const auto space = [](std::string_view host, int port) {
    const std::string client = fmt::format(R"({{"identifier": "c", "type": "org.apache.nifi.MapCacheClientService",
      "properties": {{"Server Hostname": "{}", "Server Port": "{}"}}}})",
                                           host, port);
    const auto flow = imported_processor(
        "Wait", R"("properties": {"release-signal-id": "k", "distributed-cache-service": "c"})", client);
    return flow.checked.flow.value().nodes.at(0).setup.text("Distributed Cache Service");
  };
  EXPECT_EQ(space("LOCALHOST", 4557), space("127.0.0.1", 4557));
  EXPECT_NE(space("localhost", 4557), space("localhost", 4558));
  EXPECT_NE(space("localhost", 4557), space("cache", 4557));
}

TEST(Import, NamesTheWeekdaysThatNiFi2Numbers) {
  for (const auto& [spring, quartz] :
       std::map<std::string, std::string>{{"0 0 6 * * 1-3,7", "0 0 6 * * MON,TUE,WED,SUN"},
                                          {"0 0 6 ? * */3", "0 0 6 ? * MON,THU,SUN"},
                                          {"0 0 6 ? * 5#2", "0 0 6 ? * FRI#2"},
                                          {"@weekly", "0 0 0 ? * SUN"}}) {
    const auto flow = imported_processor("GenerateFlowFile", fmt::format(R"("bundle": {{"version": "2.3.0"}},
      "schedulingStrategy": "CRON_DRIVEN", "schedulingPeriod": "{}")",
                                                                         spring));
    EXPECT_THAT(processor_text(flow), HasSubstr('"' + quartz + '"'));
    EXPECT_TRUE(flow.checked.flow);
  }
}

TEST(Import, KeepsTheParametersInAdvancedRules) {
  const nifi::ImportedFlow flow = imported(
      R"({"parameterContexts": [{"name": "c", "parameters": [{"name": "p", "value": "v"}]}],
    "flowContents": {"parameterContextName": "c", "variables": {"q": "it's"}, "processors": [
      {"name": "p", "type": "org.apache.nifi.UpdateAttribute", "annotationData": "<criteria><flowFilePolicy>USE_ORIGINAL)"
      "</flowFilePolicy><rules><name>r</name><conditions><expression>${#{p}:equals(#{p})}</expression></conditions>"
      R"(<actions><attribute>x</attribute><value>#{p} ${q}</value></actions></rules></criteria>"}]}})");
  const Json& properties = *flow.file.find("processors")->find("p")->find("properties");
  EXPECT_EQ(properties.find("FlowFile Policy")->text, "use_original");
  EXPECT_EQ(properties.find("Rules")->text, R"([{"name": "r", "conditions": ["${#{p}:equals(#{p})}"], )"
                                            R"("actions": {"x": "#{p} ${q:replaceNull(#{q})}"}}])");
}

TEST(Import, GivesDroppedTypesTheirSuccessorsRelationshipsAndServices) {
  const auto text_of = [](std::string_view type, std::string_view properties, std::string_view relationship) {
    return to_text(imported(fmt::format(R"({{"flowContents": {{"funnels": [{{"identifier": "2"}}],
      "processors": [{{"identifier": "1", "name": "p", "type": "org.apache.nifi.{}", "properties": {{{}}}}}],
      "connections": [{{"source": {{"id": "1"}}, "destination": {{"id": "2"}}, "selectedRelationships": ["{}"]}}]}}}})",
                                        type, properties, relationship))
                       .file);
  };
  EXPECT_THAT(text_of("GetHTTP", R"("URL": "http://localhost/a", "Filename": "a.txt")", "success"),
              AllOf(HasSubstr(R"("HTTP URL": "http://localhost/a")"), HasSubstr(R"({"filename": "a.txt"})"),
                    HasSubstr(R"({"from": "p", "on": "Response", "to": "p filename"})"),
                    HasSubstr(R"({"from": "p filename", "on": "success", "to": "funnel"})")));
  EXPECT_THAT(text_of("PostHTTP", R"("URL": "http://localhost/a", "Compression Level": "6")", "failure"),
              AllOf(HasSubstr(R"("HTTP Method": "POST")"), HasSubstr(R"("Request Content-Encoding": "GZIP")"),
                    HasSubstr(R"("on": ["Failure", "No Retry", "Retry"])"), HasSubstr(R"("terminate": ["Response"])")));
  EXPECT_THAT(text_of("SplitAvro", R"("Output Size": "5")", "split"),
              AllOf(HasSubstr(R"("p reader": {"type": "AvroReader")"), HasSubstr(R"("Record Writer": "p writer")"),
                    HasSubstr(R"("on": "splits")")));
  EXPECT_THAT(text_of("ConvertAvroToJSON", "", "success"), HasSubstr(R"("p unwrap": {"type": "ModifyBytes")"));
  EXPECT_THAT(text_of("ConvertAvroToJSON", R"("Wrap Single Record": "true")", "success"),
              Not(HasSubstr("ModifyBytes")));
}

TEST(Import, WritesNoCredentialHeader) {
  const nifi::ImportedFlow flow =
      imported(R"({"flowContents": {"processors": [{"name": "p", "type": "org.apache.nifi.InvokeHTTP",
    "properties": {"Remote URL": "http://localhost/", "Authorization": "Bearer hunter2"}}]}})",
               {.allow_loose_ends = true});
  EXPECT_THAT(to_text(flow.file), Not(HasSubstr("hunter2")));
  EXPECT_THAT(texts_of(flow.checked.problems), ::testing::Contains(HasSubstr("SLUICE_P_AUTHORIZATION")));
}

TEST(Import, TerminatesTheEmptyFlowFilesThatConvertRecordDrops) {
  const nifi::ImportedFlow flow = imported(R"({"flowContents": {"controllerServices": [
      {"identifier": "r", "name": "r", "type": "org.apache.nifi.CSVReader"},
      {"identifier": "w", "name": "w", "type": "org.apache.nifi.CSVRecordSetWriter"}],
    "processors": [{"name": "p", "type": "org.apache.nifi.ConvertRecord", "autoTerminatedRelationships": ["success"],
      "properties": {"record-reader": "r", "record-writer": "w", "include-zero-record-flowfiles": "false"}}]}})");
  EXPECT_THAT(processor_text(flow), HasSubstr(R"("terminate": ["empty", "success"])"));
}

TEST(Import, LeavesOutTheRetriesAndTheLoopOfASource) {
  const nifi::ImportedFlow flow = imported(R"({"flowContents": {"processors": [
      {"identifier": "1", "name": "p", "type": "org.apache.nifi.InvokeHTTP", "properties": {"Remote URL": "http://localhost/"},
       "retriedRelationships": ["Failure"], "autoTerminatedRelationships": ["Original", "Response", "No Retry", "Failure"]}],
    "connections": [{"source": {"id": "1"}, "destination": {"id": "1"}, "selectedRelationships": ["Retry"]}]}})");
  EXPECT_THAT(texts_of(flow.checked.problems), ElementsAre(HasSubstr(R"(warning: the loop of "p" is left out)")));
  EXPECT_THAT(processor_text(flow), Not(HasSubstr(R"("retry")")));
}

/// A random NiFi flow, and what must be left of it after an import.
class RandomExport {
 public:
  explicit RandomExport(std::uint32_t seed) : random_(seed) {
    document = Json::object({{"flowContents", group(0).json}});
  }

  Json document;
  std::multiset<std::string> values;
  std::size_t nodes = 0;
  std::multiset<std::uint64_t> thresholds;

 private:
  struct Made {
    Json json;
    std::string input;
    std::string output;
  };

  std::string name() {
    const std::array<std::string, 8> names{"a", "a", "a 2", "", " \n", "é\t\"q\\", "#{x}", std::string(300, 'n')};
    return names.at(random_() % names.size());
  }

  Json node(std::vector<std::string>& ids) {
    return Json::object({{"identifier", ids.emplace_back(std::to_string(random_()) + "-" + std::to_string(++nodes))},
                         {"name", name()}});
  }

  Made group(int depth) {
    std::vector<std::string> from;
    std::vector<std::string> to;
    Json json = Json::object(
        {{"name", name()}, {"inputPorts", Json::array({node(from)})}, {"outputPorts", Json::array({node(to)})}});
    Json processors = Json::array();
    for (auto count = random_() % 5; count > 0; --count) {
      Json& processor = processors.items.emplace_back(node(from));
      to.push_back(from.back());
      const std::string& value = *values.insert(fmt::format("{}\n\"\\ ${{", random_()));
      processor.add("type", "org.apache.nifi.UpdateAttribute");
      processor.add("properties", Json::object({{"x", value}}));
      processor.add("autoTerminatedRelationships", Json::array({"success"}));
    }
    Json groups = Json::array();
    for (auto count = depth < 3 ? random_() % 3 : 0; count > 0; --count) {
      const Made inner = group(depth + 1);
      groups.items.push_back(inner.json);
      to.push_back(inner.input);
      from.push_back(inner.output);
    }
    Json connections = Json::array();
    for (auto count = random_() % 8; count > 0; --count) {
      connections.items.push_back(
          Json::object({{"source", Json::object({{"id", from[random_() % from.size()]}})},
                        {"destination", Json::object({{"id", to[random_() % to.size()]}})},
                        {"selectedRelationships", Json::array({"success"})},
                        {"backPressureObjectThreshold", *thresholds.insert(random_() % 4 * 5000)}}));
    }
    json.add("processors", processors);
    json.add("processGroups", groups);
    json.add("connections", connections);
    return {json, from.front(), to.front()};
  }

  std::mt19937 random_;
};

std::vector<std::string> graph_of(const Flow& flow) {
  std::vector<std::string> lines;
  for (const Node& node : flow.nodes) {
    lines.push_back(fmt::format("{} {} {} {}", node.name, node.setup.spec().type, node.disabled, node.setup.text("x")));
    for (const std::size_t queue : node.routes.at(0).connections) {
      lines.push_back(fmt::format("{} {}", flow.connections[queue].name, flow.connections[queue].max_count));
    }
  }
  return lines;
}

TEST(Import, WrittenAndReadBackIsTheSameGraph) {
  const Catalog catalog = Catalog::built_in();
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const RandomExport source(seed);
    const Flow direct = parse_flow(to_text(source.document), {.catalog = &catalog});
    const Flow again = parse_flow(to_wrapped_text(nifi::import_nifi(source.document, "f", {.catalog = &catalog}).file),
                                  {.catalog = &catalog});
    ASSERT_EQ(graph_of(again), graph_of(direct));

    std::multiset<std::string> values;
    std::multiset<std::uint64_t> thresholds;
    for (const Node& node : again.nodes) {
      if (node.setup.has("x")) values.insert(node.setup.text("x"));
    }
    for (const Connection& queue : again.connections) thresholds.insert(queue.max_count);
    ASSERT_EQ(again.nodes.size(), source.nodes);
    ASSERT_EQ(values, source.values);
    ASSERT_EQ(thresholds, source.thresholds);
  }
}

TEST(FlowReaders, AcceptOrRefuseDamagedFilesAndDoNothingElse) {
  const Catalog catalog = Catalog::built_in();
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const char* name : {"definition.json", "expected.json", "flow.xml", "template.xml"}) {
    const std::string whole = sample(name);
    int accepted = 0;
    for (int round = 0; round < 300; ++round) {
      // A piece between two delimiters takes the place of another, so that the syntax often survives.
      const auto piece = [&] {
        const char* delimiters = whole.starts_with('<') ? "<>" : "\":,";
        const std::size_t start = whole.find_first_of(delimiters, random() % (whole.size() - 20)) + 1;
        return std::pair(start, whole.find_first_of(delimiters, start) - start);
      };
      const auto [to, to_size] = piece();
      const auto [from, from_size] = piece();
      try {
        parse_flow(std::string(whole).replace(to, to_size, whole, from, from_size),
                   {.catalog = &catalog, .self_contained = true});
        ++accepted;
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), HasSubstr("error: "));
      }
    }
    EXPECT_GT(accepted, 0) << name;
  }
}

}  // namespace
}  // namespace sluice
