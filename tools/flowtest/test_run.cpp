#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <set>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/ranges.h>

#include <sluice/actors/host/simulation.hpp>
#include <sluice/config/load/flow_file.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/session/processor_profile.hpp>
#include <sluice/tools/flowtest/comparison.hpp>
#include <sluice/tools/flowtest/flow_test.hpp>
#include <sluice/tools/flowtest/stubs.hpp>

namespace sluice::flowtest {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

/// Only a flow that goes round for ever takes this long.
constexpr Duration settle_limit = std::chrono::seconds(30);

class TemporaryDirectory {
 public:
  TemporaryDirectory() : path_(fs::temp_directory_path() / "sluice-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw FileError("create", path_, errno);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

constexpr auto test_directory_reference = "#{test.directory}";

void fill_in_test_directory(Json& json, const std::string& directory) {
  if (json.kind == Json::Kind::string) boost::replace_all(json.text, test_directory_reference, directory);
  for (Json& item : json.items) fill_in_test_directory(item, directory);
}

CheckedFlow check_test_flow(const FlowTest& test, const Catalog& catalog, const std::string& scratch) {
  LoadOptions options{.parameters = test.parameters, .catalog = &catalog, .allow_loose_ends = true};
  for (auto& parameter : options.parameters) boost::replace_all(parameter.second, test_directory_reference, scratch);
  if (test.flow.kind == Json::Kind::object) {
    Json flow = test.flow;
    fill_in_test_directory(flow, scratch);
    return check_flow(flow, test.file, options);
  }

  const fs::path beside = fs::path(test.file).parent_path() / test.flow.text;
  if (fs::exists(beside)) return check_flow_file(beside, options);
  if (fs::exists(test.flow.text)) return check_flow_file(test.flow.text, options);
  // Thrown, so that a wrong path does not pass for an invalid flow.
  throw Error("there is no flow file {}, beside the test file or in the working directory", quote(test.flow.text));
}

bool can_start(const Flow& flow) {
  SystemEnvironment environment;
  try {
    for (const Node& node : flow.nodes) Setup(node.setup).create()->check(environment);
  } catch (const Exception&) {
    return false;
  }
  return true;
}

/// Names in the test that the flow lacks.
Lines unknown_names(const FlowTest& test, const Flow& flow) {
  std::set<std::string> routes;
  for (const Node& node : flow.nodes) {
    routes.insert({node.name + ".failure", node.name + ".wait"});
    for (const Route& route : node.routes) routes.insert(node.name + "." + route.relationship);
  }
  Lines lines;
  for (const auto& [route, expected] : test.expect) {
    if (routes.contains(route)) continue;
    lines.push_back(fmt::format("\"expect\" names {}, which the flow lacks; {}", quote(route),
                                suggest(route, {routes.begin(), routes.end()})));
  }
  for (const auto& [to, input] : test.inputs) {
    if (flow.find(to)) continue;
    lines.push_back(
        fmt::format("an input goes to {}, which the flow lacks; {}", quote(to), suggest(to, names_of(flow.nodes))));
    break;
  }
  for (const std::string& name : test.live) {
    const auto node = flow.find(name);
    if (!node) {
      lines.push_back(
          fmt::format("\"live\" names {}, which the flow lacks; {}", quote(name), suggest(name, names_of(flow.nodes))));
    } else if (const auto processor = Setup(flow.nodes[*node].setup).create();
               processor && session::profile_of(*processor).is_source) {
      lines.push_back(fmt::format("\"live\" names {}, but sources do not run in tests; use \"inputs\"", quote(name)));
    }
  }
  return lines;
}

/// Keeps the flow from changing anything outside `directory`, except through live sinks. Returns the stubs' names.
Lines isolate(Flow& flow, const FlowTest& test, const TestDirectory& directory) {
  // These may hold the data of the flow in production.
  flow.settings.metadata_directory.clear();
  flow.settings.content_directories.clear();
  flow.settings.provenance_directories.clear();

  Lines stubs;
  for (Node& node : flow.nodes) {
    const bool is_live = test.all_live || std::ranges::find(test.live, node.name) != test.live.end();
    if (!is_live && replace_by_stub(node, directory)) stubs.push_back(quote(node.name));
  }
  return stubs;
}

/// What passed where, by `processor.relationship`.
class Recording {
 public:
  explicit Recording(const FlowTest& test) : test_(test) {}

  void add(const Passage& passage) {
    std::string route = fmt::format("{}.{}", passage.processor, passage.relationship);
    const std::string failure = fmt::format("{}.failure", passage.processor);
    // A dead letter is a failure, unless the test knows it by the relationship that it took, such as `expired`.
    if (passage.dead_letter && !test_.expect.contains(route) && test_.expect.contains(failure)) route = failure;

    Observed& traffic = traffic_[route];
    const auto expected = test_.expect.find(route);
    const std::size_t wanted = (expected == test_.expect.end() ? 0 : expected->second.size()) + 10;
    const std::size_t take = std::min(passage.batch.size(), wanted - traffic.flowfiles.size());
    std::ranges::move(passage.batch.part(0, take).flowfiles(), std::back_inserter(traffic.flowfiles));
    traffic.count += passage.batch.size();
    traffic.has_dead_letters = traffic.has_dead_letters || passage.dead_letter;
    if (traffic.reason.empty()) traffic.reason = passage.reason;
  }

  Lines judge(const Lines& loose_ends) {
    for (const auto& entry : test_.expect) traffic_.try_emplace(entry.first);
    Lines lines;
    for (const auto& [route, traffic] : traffic_) {
      if (const auto expected = test_.expect.find(route); expected != test_.expect.end()) {
        std::ranges::move(compare(route, expected->second, traffic, test_.unordered), std::back_inserter(lines));
      } else if (traffic.has_dead_letters || std::ranges::find(loose_ends, route) != loose_ends.end()) {
        std::ranges::move(compare(route, {}, traffic, false), std::back_inserter(lines));
      }
    }
    return lines;
  }

  void clear() { traffic_.clear(); }

 private:
  const FlowTest& test_;
  std::map<std::string, Observed> traffic_;
};

void play(const FlowTest& test, Engine& engine, host::Simulation& simulation) {
  const auto settle = [&](bool flush = false) {
    if (!(flush ? engine.drain(settle_limit) : engine.settle(settle_limit)))
      throw Error("the flow did not come to rest; look for a loop with no way out");
  };
  std::vector<Input> together;
  for (auto delivery = test.inputs.begin(); delivery != test.inputs.end(); ++delivery) {
    together.push_back(delivery->input);
    const auto next = std::next(delivery);
    if (!test.stepwise && next != test.inputs.end() && next->to == delivery->to) continue;
    engine.send(delivery->to, std::exchange(together, {}));
    if (test.stepwise) settle();
  }
  settle();
  if (test.advance) {
    simulation.advance(*test.advance);
  }
  settle(true);
}

Lines run(const FlowTest& test, const Catalog& catalog, const std::shared_ptr<spdlog::logger>& logger) {
  const TemporaryDirectory scratch;
  const std::string directory = scratch.path() + "/files";
  fs::create_directory(directory);
  CheckedFlow checked = check_test_flow(test, catalog, directory);
  if (test.invalid) {
    return checked.flow && can_start(*checked.flow) ? Lines{"expected the flow to be refused, but it is valid"}
                                                    : Lines{};
  }
  Lines lines;
  if (!checked.flow) {
    for (const Problem& problem : checked.problems) lines.push_back(problem.text());
    return lines;
  }
  lines = unknown_names(test, *checked.flow);
  if (!lines.empty()) return lines;
  const Lines stubs = isolate(*checked.flow, test, TestDirectory(directory));

  host::Simulation simulation(std::chrono::system_clock::now());
  Recording recording(test);
  Engine engine(std::move(*checked.flow), {.data_directory = scratch.path() + "/data",
                                           .sources = Sources::off,
                                           .logger = logger,
                                           .simulation = &simulation,
                                           .observer = [&](const Passage& passage) { recording.add(passage); },
                                           .fails_if_unreachable = true});
  try {
    play(test, engine, simulation);
    for (const ParkedFlowFile& parked : engine.parked()) {
      recording.add({parked.processor, "wait", Batch(Siblings::of(parked.flowfile))});
    }
    lines = recording.judge(checked.loose_ends);
  } catch (const Exception& error) {
    lines.push_back(printable(error.what()));
  }
  for (const ProcessorStatistics& processor : engine.statistics().processors) {
    if (processor.outage.empty()) continue;
    lines.push_back(fmt::format("{} cannot work: {}", quote(processor.name), printable(processor.outage)));
  }
  if (!lines.empty() && !stubs.empty()) {
    lines.push_back(
        fmt::format("note: these sinks changed nothing outside #{{test.directory}}, as \"live\" does not list them: {}",
                    fmt::join(stubs, ", ")));
  }
  // The flowfiles must go before the engine that holds their content.
  engine.abandon();
  recording.clear();
  return lines;
}

}  // namespace

Lines run_test(const FlowTest& test, const Catalog& catalog, const std::shared_ptr<spdlog::logger>& logger) {
  try {
    return run(test, catalog, logger);
  } catch (const std::exception& error) {
    return {printable(error.what())};
  }
}

}  // namespace sluice::flowtest
