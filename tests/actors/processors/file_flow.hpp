#pragma once

#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/actors/host/simulation.hpp>
#include <sluice/config/load/flow_file.hpp>

#include "tests/support/intercepted_files.hpp"
#include "tests/support/scratch_directory.hpp"

namespace sluice::testing {

/// Runs a flow under a simulation, in a scratch directory that the flow knows as `#{root}`.
class FileFlow : public Environment {
 public:
  using Tree = std::map<std::string, std::string>;

  struct Passed {
    AttributeMap attributes;
    std::string content;
    std::string reason;
  };

  FileFlow() { std::filesystem::create_directory(scratch / "in"); }

  /// `members` are those of a flow file. An engine that is still running is stopped first.
  void start(const std::string& members, Sources sources) {
    engine.reset();
    const auto logger = std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::ostream_sink_mt>(log));
    logger->set_level(spdlog::level::warn);
    const auto observe = [this](const Passage& passage) {
      for (const FlowFile& flowfile : passage.batch.flowfiles()) {
        passed[fmt::format("{}.{}", passage.processor, passage.relationship)].push_back(
            {flowfile.attributes(), flowfile.content().text(), std::string(passage.reason)});
      }
    };
    engine = std::make_unique<Engine>(parse_flow(R"({"parameters": {"root": ""}, )" + members + "}",
                                                 {.parameters = {{"root", scratch.path()}}, .allow_loose_ends = true}),
                                      EngineOptions{.data_directory = scratch / data_directory,
                                                    .sources = sources,
                                                    .logger = logger,
                                                    .simulation = &simulation,
                                                    .environment = this,
                                                    .observer = observe});
  }

  /// Lets the actors handle this many messages. Returns false if they ran out of work first.
  bool step(int count) {
    for (int i = 0; i < count; ++i) {
      if (!simulation.step() && !simulation.fire_timer()) return false;
    }
    return true;
  }

  void crash() {
    engine->abandon();
    engine.reset();
  }

  /// All files below a directory, hidden ones too, with their content.
  Tree tree(const std::string& directory) const {
    Tree found;
    if (!std::filesystem::exists(scratch / directory)) return found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(scratch / directory)) {
      if (!entry.is_regular_file()) continue;
      found[entry.path().lexically_relative(scratch / directory)] = scratch.read(entry.path());
    }
    return found;
  }

  std::vector<std::string> contents(const std::string& relationship) {
    std::vector<std::string> found;
    for (const Passed& each : passed[relationship]) found.push_back(each.content);
    return found;
  }

  int times_logged(const std::string& text) const {
    int count = 0;
    std::istringstream lines(log.str());
    for (std::string line; std::getline(lines, line);) count += line.find(text) == std::string::npos ? 0 : 1;
    return count;
  }

  /// Makes an operation fail on each path that holds `part`.
  void fail(const std::string& operation, const std::string& part, int code) {
    intercepted.before = [=](std::string_view attempted, const std::string& path) {
      if (attempted == operation && path.find(part) != std::string::npos) throw FileError(operation, path, code);
    };
  }
  void heal() { fail("", "", 0); }

  TimePoint now() const override { return world_.now(); }
  Uuid random_uuid() override { return world_.random_uuid(); }
  FileSystem& files() override { return intercepted; }

  ScratchDirectory scratch;
  std::string data_directory = "data";
  InterceptedFiles intercepted;
  std::ostringstream log;
  std::map<std::string, std::vector<Passed>> passed;  ///< by `processor.relationship`
  host::Simulation simulation{std::chrono::system_clock::now(), 1};
  std::unique_ptr<Engine> engine;

 private:
  Environment& world_ = simulation.environment();
};

}  // namespace sluice::testing
