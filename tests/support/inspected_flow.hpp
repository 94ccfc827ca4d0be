#pragma once

#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <tests/support/process.hpp>

#include <sluice/config/json/json.hpp>

namespace sluice::testing {

/// Runs flows and inspects their data with the real command. Each test ends with `sluice check`.
class InspectedFlow : public ::testing::Test {
 protected:
  using Words = std::vector<std::string>;

  InspectedFlow() { scratch.write("in/seven.txt", "1\n2\n3\n4\n5\n6\n7\n"); }

  void TearDown() override {
    if (!is_sound) return;
    EXPECT_EQ(json({"check"}).find("compared_totals")->text, "true");
  }

  /// Writes a flow in which GetFile is `read`. A connection is `from relationship to`, perhaps with its `max_count`.
  void write_flow(const std::string& processors, const Words& connections) const {
    Json list = Json::array();
    for (const std::string& connection : connections) {
      std::istringstream words(connection);
      Json& object = list.items.emplace_back(Json::object());
      std::string word;
      for (const char* key : {"from", "on", "to", "max_count"}) {
        if (words >> word) object.add(key, word);
      }
    }
    scratch.write("flow.json",
                  R"({"processors": {"read": {"type": "GetFile", "properties": {"Input Directory": "in"}}, )" +
                      processors + R"(}, "connections": )" + to_text(list) + "}");
  }

  /// Runs the flow once, and returns its summary.
  Json run() const {
    const Finished finished = sluice({"run", "flow.json", "--once", "--json"});
    EXPECT_LT(finished.exit_code, 2) << finished.err;
    return parse_json(finished.out);
  }

  Json run(const std::string& processors, const Words& connections) const {
    write_flow(processors, connections);
    return run();
  }

  Finished sluice(const Words& words) const { return run_sluice(words, scratch.path()); }

  /// These expect success.
  std::string out(const Words& words) const {
    const Finished finished = sluice(words);
    EXPECT_EQ(finished.exit_code, 0) << finished.out << finished.err;
    return finished.out;
  }
  Json json(Words words) const {
    words.emplace_back("--json");
    return parse_json(out(words), JsonSyntax::standard);
  }

  void expect_exit(int code, const Words& words, const std::string& message) const {
    const Finished finished = sluice(words);
    EXPECT_EQ(finished.exit_code, code) << message;
    EXPECT_THAT(finished.err, ::testing::HasSubstr(message));
  }

  /// One attribute of each flowfile that a command lists, run together.
  std::string listed(const Words& words, const std::string& attribute = "fragment.index") const {
    std::string values;
    const Json listing = json(words);
    for (const Json& flowfile : listing.items.front().items) {
      const Json* value = flowfile.find("attributes")->find(attribute);
      values += value != nullptr ? value->text : "-";
    }
    return values;
  }
  std::string queued(const std::string& queue, const std::string& attribute = "fragment.index") const {
    return listed({"queue", "list", queue}, attribute);
  }

  ScratchDirectory scratch;
  bool is_sound = true;

  const std::string split =
      R"("split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}}, )";
  const std::string off = R"("off": {"type": "Funnel", "disabled": true, "terminate": ["success"]})";
};

}  // namespace sluice::testing
