#pragma once

#include <map>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/actors/host/simulation.hpp>
#include <sluice/config/load/flow_file.hpp>

#include "tests/support/scratch_directory.hpp"

namespace sluice::testing {

/// A flow on the real engine under a simulation, with a data directory that outlasts crashes.
class SimulatedFlow {
 public:
  /// `#{dir}` is a scratch directory, if the flow declares it. Loose ends are allowed. With no JSON, set `flow`.
  explicit SimulatedFlow(std::string_view json = {}, std::optional<std::uint64_t> seed = std::nullopt)
      : simulation(std::chrono::system_clock::now(), seed) {
    if (!json.empty()) load(json);
  }

  /// Takes effect at the next start.
  void load(std::string_view json) {
    LoadOptions options;
    options.allow_loose_ends = true;
    if (json.find("#{dir}") != std::string_view::npos) options.parameters["dir"] = directory.path();
    flow = parse_flow(json, options);
  }

  Engine& engine() {
    if (engine_) return *engine_;
    EngineOptions options{
        .data_directory = directory / "data",
        .sources = sources,
        .logger = std::make_shared<spdlog::logger>("test", std::make_shared<spdlog::sinks::ostream_sink_mt>(log))};
    options.simulation = &simulation;
    options.environment = environment;
    options.observer = [this](const Passage& passage) {
      if (!observes) return;
      auto& seen = passed[std::string(passage.processor) + "." + std::string(passage.relationship)];
      for (const FlowFile& flowfile : passage.batch.flowfiles()) {
        seen.push_back({flowfile.attributes(), flowfile.content().part(0, 4096).text()});
      }
    };
    return *(engine_ = std::make_unique<Engine>(flow, options));
  }

  /// Sends one flowfile and lets the flow settle.
  void feed(std::string_view processor, AttributeMap attributes = {}, std::string content = {}) {
    engine().send(processor, {{std::move(attributes), std::move(content)}});
    engine().settle();
  }

  /// The next engine() starts anew.
  void crash() {
    engine().abandon();
    engine_.reset();
  }
  void stop() { engine_.reset(); }

  std::vector<std::string> contents(const std::string& port) {
    std::vector<std::string> all;
    for (const Input& flowfile : passed[port]) all.push_back(flowfile.content);
    return all;
  }

  ScratchDirectory directory;
  host::Simulation simulation;
  Flow flow;
  Environment* environment = nullptr;  ///< in place of the simulation's own
  Sources sources = Sources::single_pass;
  bool observes = true;  ///< whether `passed` is filled, which is slow
  std::ostringstream log;

  /// By `processor.relationship`. After a crash, what was not committed passes again.
  std::map<std::string, std::vector<Input>> passed;

 private:
  std::unique_ptr<Engine> engine_;
};

}  // namespace sluice::testing
