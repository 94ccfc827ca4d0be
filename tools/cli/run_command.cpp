#include <csignal>
#include <functional>

#include <spdlog/logger.h>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/api/server.hpp>
#include <sluice/tools/api/statistics.hpp>
#include <sluice/tools/cli/idle_memory.hpp>
#include <sluice/tools/cli/live_table.hpp>
#include <sluice/tools/cli/run_summary.hpp>
#include <sluice/tools/cluster/node_startup.hpp>
#include <sluice/tools/command/commands.hpp>
#include <sluice/tools/command/console.hpp>
#include <sluice/tools/command/stop_signals.hpp>
#include <sluice/tools/inspect/formatting.hpp>
#include <sluice/tools/operate/file_watch.hpp>
#include <sluice/tools/operate/mounts.hpp>
#include <sluice/tools/operate/trouble_report.hpp>

namespace sluice::command {
namespace {

using namespace std::chrono_literals;

/// How soon a wait on the engine notices a signal. The wait itself ends the moment that the engine is done.
constexpr Duration signal_delay = 100ms;
constexpr Duration frame_time = 250ms;
constexpr Duration idle_time = 1s;

/// Waits for the end of a run, and meanwhile reloads the flow and keeps the live table and the troubles up to date.
class Watch {
 public:
  Watch(const api::ApiContext& plant, operate::TroubleReport& report, StopSignals& signals, Console& console,
        bool follows_files)
      : plant_(plant), report_(report), signals_(signals), console_(console) {
    if (follows_files) files_.emplace(deployment_);
  }
  ~Watch() { console_.show(""); }

  /// Returns false if a signal came first.
  bool until_settled() {
    while (!engine_.drain(signal_delay)) {
      if (signals_.requested()) return false;
      tend();
    }
    return true;
  }

  /// `node` may be null.
  void until_stopped(const cluster_tools::ClusterMember* node) {
    const auto is_over = [&] { return engine_.failure() || (node != nullptr && node->ending()); };
    while (!signals_.requested(moving_ || files_ ? frame_time : idle_time) && !is_over()) tend();
  }

 private:
  void tend() {
    if (signals_.take_reload()) deployment_.reload(operate::Principal::local(), "SIGHUP");
    if (files_) files_->poll();
    report_.update(api::troubles_of(plant_, engine_.statistics()));
    memory_.release_if_idle();
    draw();
  }

  void draw() {
    const Duration elapsed = std::chrono::steady_clock::now() - start_;
    if (elapsed < next_frame_) return;
    next_frame_ = elapsed + frame_time;
    const std::size_t lines = console_.status_lines();
    if (lines == 0) {
      moving_ = false;
      console_.show("");
      return;
    }
    const Statistics statistics = engine_.statistics();
    moving_ = std::exchange(commits_, statistics.commits) != statistics.commits;
    console_.show(progress_.frame(statistics, elapsed, lines));
  }

  const api::ApiContext& plant_;
  Engine& engine_ = plant_.engine;
  operate::Deployment& deployment_ = plant_.deployment;
  operate::TroubleReport& report_;
  StopSignals& signals_;
  Console& console_;
  std::optional<operate::FileWatch> files_;
  cli::IdleMemory memory_;
  cli::LiveTable progress_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Duration next_frame_ = frame_time;
  std::uint64_t commits_ = 0;
  bool moving_ = true;
};

/// A flow that cannot be watched still runs, unless the user has said where it is to be served.
std::unique_ptr<api::Server> serve(api::ListenAddress site, const api::ApiContext& plant, const RunArguments& arguments,
                                   spdlog::logger& logger) {
  try {
    auto server = std::make_unique<api::Server>(std::move(site), plant);
    const std::string where =
        fmt::format("the page and the API are at {}; {} gives a link that signs in", server->url(),
                    inspect::command_text({.data_directory = arguments.data_directory}, "open"));
    logger.info("{}", where);
    if (!arguments.log_file.empty() || !logger.should_log(spdlog::level::info))
      fmt::print(stderr, "sluice: {}\n", where);
    return server;
  } catch (const Exception& error) {
    if (!arguments.listen.address.empty()) throw;
    logger.error("the page and the API are not served: {}", printable(error.what()));
    return nullptr;
  }
}

}  // namespace

ExitCode run_command(const RunArguments& arguments, TimePoint process_start) {
  // A closed log or a limit on file size must fail one write, and not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // If the parent ignored it, no program's exit status could be had.
  std::signal(SIGCHLD, SIG_DFL);
  StopSignals signals;

  const bool is_alone = arguments.cluster.cluster.empty();
  std::optional<operate::Revision> first;
  if (is_alone) {
    first = operate::Revision::load(arguments.flow);
    print_problems(first->checked.problems);
    if (!first->checked.flow) return ExitCode::not_started;
  }
  Console console(arguments.log_level);
  if (!arguments.log_file.empty())
    console.log_to(arguments.log_file, parse_size(arguments.log_max_size).bytes, arguments.log_files);

  cli::RunSummary summary{.once = arguments.once, .process_start = process_start};
  api::Taps taps;
  std::optional<api::ListenAddress> site;
  std::unique_ptr<cluster_tools::ClusterMember> node;
  std::optional<Engine> started;
  const auto start = [&](const Flow& flow, cluster::ClusterLink* cluster) {
    operate::check_mounted(arguments.data_directory, flow.settings);
    const ListenOptions& listening = arguments.listen;
    if (!listening.is_off && (!arguments.once || !listening.address.empty())) site.emplace(listening);
    summary.flow = flow.name;
    started.emplace(flow, EngineOptions{.data_directory = arguments.data_directory,
                                        .sources = arguments.once ? Sources::single_pass : Sources::run,
                                        .logger = console.logger(),
                                        .cluster = cluster,
                                        .observer = [&](const Passage& passage) {
                                          summary.observe(passage);
                                          taps.observe(passage);
                                        }});
  };
  if (is_alone) {
    start(*first->checked.flow, nullptr);
  } else {
    std::optional<cluster_tools::NodeStartup::Joined> entry =
        cluster_tools::NodeStartup(arguments, signals, console.logger()).join(start);
    if (!entry) return ExitCode::fine;
    node = std::move(entry->node);
    first = std::move(entry->revision);
  }

  Engine& engine = *started;
  operate::Deployment deployment(arguments.flow, *std::move(first), engine,
                                 operate::ControlDirectory(arguments.data_directory), *console.logger(),
                                 node ? &node->flow() : nullptr);
  std::optional<cluster_tools::ClusterMember::Running> service;
  std::unique_ptr<api::Server> server;
  const api::ApiContext plant{engine, deployment, taps, arguments.data_directory, process_start, node.get()};
  operate::TroubleReport report{operate::ControlDirectory(arguments.data_directory)};
  report.update({});
  try {
    if (node) service.emplace(*node, engine, deployment);
    if (site || !arguments.once) deployment.record_start();
    if (site) server = serve(*site, plant, arguments, *console.logger());
    if (node && server) node->announce_page(server->url());
    Watch watch(plant, report, signals, console, arguments.watch);
    if (arguments.once) {
      summary.interrupted = !watch.until_settled();
      while (!signals.requested() && !engine.free_space(signal_delay)) {
      }
    } else {
      console.logger()->info("running {} on the data in {}; SIGINT or SIGTERM stops it",
                             node ? node->title() : printable(arguments.flow.path),
                             printable(arguments.data_directory));
      watch.until_stopped(node.get());
      summary.interrupted = signals.requested();
      if (summary.interrupted && !engine.failure()) signals.accept_late_stop();
    }
    engine.stop();
  } catch (const Exception& error) {
    summary.failure = error.what();
    engine.abandon();
  }
  service.reset();
  server.reset();
  if (const auto ending = node ? node->ending() : std::nullopt; ending && !ending->is_drained)
    summary.failure = ending->reason;
  if (auto failure = engine.failure()) summary.failure = std::move(failure);
  summary.statistics = engine.statistics();
  summary.troubles = troubles_in(summary.statistics);
  std::erase_if(summary.troubles, std::mem_fn(&Trouble::is_outage));
  if (std::optional<Trouble> refusal = deployment.refused_reload()) summary.troubles.push_back(*std::move(refusal));
  report.update(summary.troubles);
  summary.elapsed = std::chrono::system_clock::now() - process_start;

  if (summary.failure) fmt::print(stderr, "sluice: {}\n", printable(*summary.failure));
  fmt::print("{}", arguments.json ? to_indented_text(summary.json()) + "\n" : summary.text());
  return summary.exit_code();
}

}  // namespace sluice::command
