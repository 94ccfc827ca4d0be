#pragma once

// Flow tests, as `sluice test` reads and runs them. docs/guides/testing-flows.md describes their files.

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/config/json/json.hpp>
#include <sluice/config/json/problems.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/catalog.hpp>

namespace sluice::flowtest {

/// What a test expects of one flowfile. What it leaves out is not compared.
struct Expectation {
  std::map<std::string, std::optional<std::string>> attributes;  ///< nothing means that it must be absent
  std::optional<std::string> content;
  std::optional<Json> content_json;
};

struct FlowTest {
  struct Delivery {
    std::string to;
    Input input;
  };

  /// One scheduled run of a source.
  struct Trigger {
    std::string source;
  };

  /// SQL for a service to run.
  struct Statements {
    std::string service;
    std::vector<std::string> sql;
  };

  using Action = std::variant<Delivery, Trigger, Statements>;

  /// The sources that its inputs trigger.
  Names triggered() const;
  bool triggers(std::string_view source) const { return std::ranges::count(triggered(), source) > 0; }

  std::string file;
  std::size_t line = 0;
  std::string name;
  Json flow;  ///< an object, or a path
  Parameters parameters;
  std::vector<Action> inputs;
  std::map<std::string, std::vector<Expectation>> expect;  ///< by `processor.relationship`
  std::optional<Duration> advance;
  std::vector<std::string> live;  ///< the processors and services that run for real
  bool all_live = false;
  bool invalid = false;
  bool stepwise = false;
  bool unordered = false;
};

/// Adds the file's tests to `tests`, and returns what is wrong with it.
Problems read_test_file(const std::string& path, std::vector<FlowTest>& tests);

/// Runs the test on the real engine in a simulation. Returns how it failed, a line each, or nothing.
std::vector<std::string> run_test(const FlowTest& test, const Catalog& catalog,
                                  const std::shared_ptr<spdlog::logger>& logger);

}  // namespace sluice::flowtest
