#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <sluice/actors/host/simulation.hpp>
#include <sluice/config/load/triggered_flow.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/sdk/sql_service.hpp>
#include <sluice/tools/flowtest/comparison.hpp>
#include <sluice/tools/flowtest/flow_test.hpp>
#include <sluice/tools/flowtest/isolation.hpp>
#include <sluice/tools/flowtest/test_names.hpp>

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
    return config::check_triggered_flow(flow, test.file, options, test.triggered());
  }

  const fs::path beside = fs::path(test.file).parent_path() / test.flow.text;
  if (fs::exists(beside)) return config::check_triggered_flow_file(beside, options, test.triggered());
  if (fs::exists(test.flow.text)) return config::check_triggered_flow_file(test.flow.text, options, test.triggered());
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

/// Gives the engine a test's inputs, in their order.
class Player {
 public:
  Player(const FlowTest& test, const Flow& flow, Engine& engine) : test_(test), flow_(flow), engine_(engine) {}

  void play(host::Simulation& simulation) {
    for (const FlowTest::Action& input : test_.inputs) {
      std::visit([this](const auto& action) { perform(action); }, input);
    }
    settle();
    if (test_.advance) simulation.advance(*test_.advance);
    settle(true);
  }

 private:
  void perform(const FlowTest::Delivery& delivery) {
    if (delivery.to != unsent_to_) send();
    unsent_to_ = delivery.to;
    unsent_.push_back(delivery.input);
    if (test_.stepwise) settle();
  }

  void perform(const FlowTest::Trigger& trigger) {
    settle();
    engine_.run_once(trigger.source);
    settle();
  }

  void perform(const FlowTest::Statements& statements) {
    settle();
    const auto& service = dynamic_cast<const SqlService&>(*flow_.services.at(statements.service).instance);
    for (const std::string& sql : statements.sql) {
      try {
        service.execute(sql);
      } catch (const Exception& error) {
        throw Error("{} could not run {}: {}", quote(statements.service), quote(sql),
                    flow_.redactor->message(error.what()));
      }
    }
  }

  void send() {
    if (!unsent_.empty()) engine_.send(unsent_to_, std::exchange(unsent_, {}));
  }

  void settle(bool flush = false) {
    send();
    if (!(flush ? engine_.drain(settle_limit) : engine_.settle(settle_limit)))
      throw Error("the flow did not come to rest; look for a loop with no way out");
  }

  const FlowTest& test_;
  const Flow& flow_;
  Engine& engine_;
  std::vector<Input> unsent_;  ///< flowfiles in a row for one processor, which arrive together
  std::string unsent_to_;
};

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
  Flow& flow = *checked.flow;
  lines = wrong_names(test, flow);
  if (!lines.empty()) return lines;
  const Isolation isolation = isolate(flow, test, TestDirectory(directory),
                                      [&] { return check_test_flow(test, catalog, directory).flow.value(); });
  if (!isolation.refusals.empty()) return isolation.refusals;

  host::Simulation simulation(std::chrono::system_clock::now());
  Recording recording(test);
  Engine engine(flow, {.data_directory = scratch.path() + "/data",
                       .sources = Sources::off,
                       .logger = logger,
                       .simulation = &simulation,
                       .observer = [&](const Passage& passage) { recording.add(passage); },
                       .fails_if_unreachable = true});
  try {
    for (const std::string_view source : test.triggered()) engine.set_running(source, false);
    Player(test, flow, engine).play(simulation);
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
  if (!lines.empty()) lines.insert(lines.end(), isolation.notes.begin(), isolation.notes.end());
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
