#include <algorithm>

#include <boost/beast/core/detail/base64.hpp>

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/tools/flowtest/flow_test.hpp>

namespace sluice::flowtest {
namespace {

std::string read_base64(config::ConfigReader& reader, const Json& json) {
  namespace base64 = boost::beast::detail::base64;
  std::string text = reader.string(&json).value_or("");
  std::erase_if(text, [](char c) { return c == ' ' || c == '\r' || c == '\n'; });
  std::string bytes(text.size(), '\0');
  const auto [written, read] = base64::decode(bytes.data(), text.data(), text.size());
  if (read % 4 == 1 || text.find_first_not_of('=', read) != std::string::npos) {
    reader.error(json, "\"content_base64\" is not Base64");
  }
  bytes.resize(written);
  return bytes;
}

/// Fills in the content from whichever of its three keys is there.
void read_content(config::ConfigReader& reader, const Json& json, Expectation& flowfile) {
  if (std::ranges::count_if(json.items, [](const Json& item) { return item.key.starts_with("content"); }) > 1) {
    reader.error(json, R"(give only one of "content", "content_base64" and "content_json")");
  }
  flowfile.content = reader.string(json.find("content"));
  if (const Json* encoded = json.find("content_base64")) flowfile.content = read_base64(reader, *encoded);
  if (const Json* value = json.find("content_json")) flowfile.content_json = *value;
}

FlowTest::Delivery read_delivery(config::ConfigReader& reader, const Json& json) {
  if (!reader.check_keys(json, "an input", {"to", "attributes", "content", "content_base64", "content_json"}, {"to"})) {
    return {};
  }
  Expectation given;
  read_content(reader, json, given);
  return {reader.string(json.find("to")).value_or(""),
          {.attributes = reader.scalars(json.find("attributes"), "the attributes"),
           .content = given.content_json ? to_text(*given.content_json) : given.content.value_or("")}};
}

FlowTest::Action read_input(config::ConfigReader& reader, const Json& json) {
  if (const Json* source = json.find("trigger")) {
    reader.check_keys(json, "an input that triggers a source", {"trigger"});
    return FlowTest::Trigger{reader.string(source).value_or("")};
  }
  if (json.find("service") == nullptr && json.find("sql") == nullptr) return read_delivery(reader, json);
  reader.check_keys(json, "an input that runs SQL", {"service", "sql"}, {"service", "sql"});
  FlowTest::Statements statements{reader.string(json.find("service")).value_or("")};
  for (const Json* statement : reader.strings(json.find("sql"))) statements.sql.push_back(statement->text);
  return statements;
}

Expectation read_expectation(config::ConfigReader& reader, const Json& json) {
  Expectation expected;
  if (!reader.check_keys(json, "an expected flowfile", {"attributes", "content", "content_base64", "content_json"})) {
    return expected;
  }
  read_content(reader, json, expected);
  for (const Json* attribute : reader.members(json.find("attributes"), "the attributes")) {
    expected.attributes[attribute->key] = attribute->kind == Json::Kind::null ? std::nullopt : reader.scalar(attribute);
  }
  return expected;
}

FlowTest read_test(config::ConfigReader& reader, const Json& json, std::size_t number) {
  FlowTest test{.file = reader.file(), .line = json.line};
  const Names keys{"name",    "description", "flow",     "parameters", "inputs", "expect",
                   "advance", "invalid",     "stepwise", "unordered",  "live"};
  if (!reader.check_keys(json, "a test", keys, {"flow"})) return test;

  test.name = reader.string(json.find("name")).value_or(fmt::format("test {}", number));
  reader.string(json.find("description"));
  if (const Json* flow = json.find("flow")) {
    test.flow = *flow;
    if (flow->kind != Json::Kind::object && flow->kind != Json::Kind::string) {
      reader.error(*flow, "\"flow\" must be a flow {...} or the path of one");
    }
  }
  test.parameters = reader.scalars(json.find("parameters"), "the parameters");
  for (const Json& input : reader.list(json.find("inputs"))) test.inputs.push_back(read_input(reader, input));
  for (const Json* route : reader.members(json.find("expect"), "\"expect\"")) {
    auto& expected = test.expect[route->key];
    for (const Json& flowfile : reader.list(route)) expected.push_back(read_expectation(reader, flowfile));
  }
  for (const Json* name : reader.strings(json.find("live"))) test.live.push_back(name->text);
  test.advance = reader.duration(json.find("advance"));
  test.invalid = reader.boolean(json.find("invalid")).value_or(false);
  test.stepwise = reader.boolean(json.find("stepwise")).value_or(false);
  test.unordered = reader.boolean(json.find("unordered")).value_or(false);
  if (test.invalid && !test.expect.empty()) reader.error(json, R"(a test with "invalid" can "expect" no flowfiles)");
  return test;
}

}  // namespace

Names FlowTest::triggered() const {
  Names sources;
  for (const Action& input : inputs) {
    if (const auto* trigger = std::get_if<Trigger>(&input)) sources.emplace_back(trigger->source);
  }
  return sources;
}

Problems read_test_file(const std::string& path, std::vector<FlowTest>& tests) {
  return config::ConfigReader::run(path, [&](config::ConfigReader& reader) {
    const Json document = read_json_file(path);
    if (!reader.check_keys(document, "a test file", {"tests", "description"}, {"tests"})) return;
    reader.string(document.find("description"));
    std::size_t number = 0;
    for (const Json& test : reader.list(document.find("tests"))) tests.push_back(read_test(reader, test, ++number));
  });
}

}  // namespace sluice::flowtest
