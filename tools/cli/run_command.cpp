#include <csignal>
#include <functional>
#include <memory>

#include <spdlog/logger.h>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/storage/metadata/database.hpp>
#include <sluice/tools/api/server.hpp>
#include <sluice/tools/api/troubles.hpp>
#include <sluice/tools/cli/commands.hpp>
#include <sluice/tools/cli/run_monitor.hpp>
#include <sluice/tools/cli/run_summary.hpp>
#include <sluice/tools/cluster/node_startup.hpp>
#include <sluice/tools/command/console.hpp>
#include <sluice/tools/command/run_arguments.hpp>
#include <sluice/tools/command/shared_options.hpp>
#include <sluice/tools/command/stop_signals.hpp>
#include <sluice/tools/inspect/formatting.hpp>
#include <sluice/tools/operate/mounts.hpp>
#include <sluice/tools/operate/trouble_report.hpp>

namespace sluice::cli {
namespace {

using command::Command;
using command::ExitCode;
using command::RunArguments;

/// If the server cannot start, the flow still runs, unless the user has named an address.
std::unique_ptr<api::Server> serve(api::ListenAddress address, const api::ApiContext& context,
                                   const RunArguments& arguments, spdlog::logger& logger) {
  try {
    auto server = std::make_unique<api::Server>(std::move(address), context);
    const std::string where =
        fmt::format("the page and the API are at {}; {} gives a link that signs in", server->url(),
                    inspect::command_text({.data_directory = arguments.data_directory}, "open"));
    logger.info("{}", where);
    if (!arguments.log_file.empty() || !logger.should_log(spdlog::level::info))
      fmt::print(stderr, "sluice: {}\n", where);
    return server;
  } catch (const Exception& error) {
    if (!arguments.listen.address.empty()) throw;
    logger.error("the web UI and the API are not served: {}", printable(error.what()));
    return nullptr;
  }
}

/// Takes over SIGINT, SIGTERM and SIGHUP, so it must be called before the process has a second thread.
ExitCode run_command(const RunArguments& arguments, TimePoint process_start) {
  // A closed log or a limit on file size must fail one write, and not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // If the parent ignored it, no program's exit status could be had.
  std::signal(SIGCHLD, SIG_DFL);
  command::StopSignals signals;

  const bool is_alone = arguments.cluster.cluster.empty();
  std::optional<operate::Revision> first;
  if (is_alone) {
    first = operate::Revision::load(arguments.flow);
    command::print_problems(first->checked.problems);
    if (!first->checked.flow) return ExitCode::not_started;
  }
  command::Console console(arguments.log_level);
  if (!arguments.log_file.empty())
    console.log_to(arguments.log_file, parse_size(arguments.log_max_size).bytes, arguments.log_files);

  RunSummary summary{.once = arguments.once, .process_start = process_start};
  api::Taps taps;
  std::optional<api::ListenAddress> address;
  std::unique_ptr<cluster_tools::ClusterMember> node;
  std::optional<Engine> started;
  const auto start = [&](const Flow& flow, cluster::ClusterLink* cluster) {
    operate::check_mounted(arguments.data_directory, flow.settings);
    const command::ListenOptions& listen = arguments.listen;
    if (!listen.is_off && (!arguments.once || !listen.address.empty())) address.emplace(listen);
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
  const api::ApiContext context{engine, deployment, taps, arguments.data_directory, process_start, node.get()};
  operate::TroubleReport report{operate::ControlDirectory(arguments.data_directory)};
  report.update({});
  try {
    if (node) service.emplace(*node, engine, deployment);
    if (address || !arguments.once) deployment.record_start();
    if (address) server = serve(*address, context, arguments, *console.logger());
    if (node && server) node->announce_page(server->url());
    RunMonitor monitor(context, report, signals, console, arguments.watch);
    if (arguments.once) {
      summary.interrupted = !monitor.wait_until_idle();
      while (!signals.requested() && !engine.free_space(RunMonitor::signal_delay)) {
      }
    } else {
      console.logger()->info("running {} on the data in {}; SIGINT or SIGTERM stops it",
                             node ? node->title() : printable(arguments.flow.path),
                             printable(arguments.data_directory));
      monitor.wait_until_stopped(node.get());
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
  summary.troubles = api::troubles_of(context, api::RunPhase::ended);
  report.update(summary.troubles);
  summary.elapsed = std::chrono::system_clock::now() - process_start;

  if (summary.failure) fmt::print(stderr, "sluice: {}\n", printable(*summary.failure));
  fmt::print("{}", arguments.json ? to_indented_text(summary.json()) + "\n" : summary.text());
  return summary.exit_code();
}

void add_log_file_options(Command run, RunArguments& arguments) {
  command::add_path(run, "--log-file", "FILE", arguments.log_file, "Log to this file instead of stderr");
  run.option("--log-max-size", arguments.log_max_size, "Rotate the log file at this size")
      .needs("--log-file")
      .show_default();
  run.option("--log-files", arguments.log_files, "How many rotated log files to keep")
      .needs("--log-file")
      .between(1, 1000)
      .show_default();
}

void add_listen_options(Command run, command::ListenOptions& listen) {
  command::add_path(run, "--listen", "HOST:PORT", listen.address,
                    "Where to serve the web UI and the API (default: 127.0.0.1:8780)");
  const command::Option certificate =
      command::add_path(run, "--tls-cert", "FILE", listen.certificate, "Serve TLS with this PEM certificate chain");
  command::add_path(run, "--tls-key", "FILE", listen.key, "The certificate's PEM key").needs("--tls-cert");
  certificate.needs("--tls-key").needs("--listen");
  run.option("--allow-host", listen.hosts, "Also accept this host name, such as a proxy's; may be repeated")
      .value_name("NAME")
      .one_word_each();
  run.flag("--no-listen", listen.is_off, "Serve no web UI and no API").excludes("--listen").excludes("--allow-host");
}

void add_cluster_options(Command run, command::ClusterOptions& cluster) {
  const command::Option address = command::add_path(
      run, "--cluster", "HOSTS/NAME", cluster.cluster,
      "Run as a node of this cluster, such as 127.0.0.1:2181/sluice; FLOW may be left out once the cluster has a flow");
  for (const command::Option option : {
           command::add_path(run, "--node", "ID", cluster.node, "This node's name"),
           command::add_path(run, "--certs", "DIR", cluster.credentials,
                             "The cluster's certificates (default: ./sluice-cluster)"),
           command::add_path(run, "--node-listen", "HOST:PORT", cluster.listen,
                             "Where to listen for other nodes (default: 127.0.0.1:0)"),
           command::add_path(run, "--node-address", "HOST:PORT", cluster.address,
                             "The address that other nodes connect to, if it differs"),
           run.flag("--standby", cluster.is_standby,
                    "Wait until the node of that name is dead, then take over its data directory"),
           run.flag("--private-network", cluster.is_network_private,
                    "Connect to ZooKeeper without TLS, on a network that no one else can read or change"),
       }) {
    option.needs("--cluster");
  }
  address.needs("--node").excludes("--once");
}

}  // namespace

void add_run_command(Command sluice, TimePoint process_start) {
  const auto arguments = std::make_shared<RunArguments>();
  const Command run = sluice.subcommand("run", "Run a flow until it is stopped, or once");
  command::add_flow(run, arguments->flow, false);
  command::add_data_directory(run, arguments->data_directory);
  run.flag("--once", arguments->once, "Process the input that the sources have now, and exit");
  command::add_log_level(run, arguments->log_level);
  run.flag("--watch", arguments->watch, "Reload the flow when its files change, as SIGHUP does");
  add_log_file_options(run, *arguments);
  add_listen_options(run, arguments->listen);
  add_cluster_options(run, arguments->cluster);
  command::add_json(run, arguments->json);

  run.after_parsing([run, arguments] {
    if (!run.was_given("FLOW") && arguments->cluster.cluster.empty()) throw command::UsageError("FLOW is required");
    if (run.was_given("FLOW") && arguments->flow.path.empty()) throw command::UsageError("FLOW: the path is empty");
  });
  run.on_run([arguments, process_start] {
    try {
      return run_command(*arguments, process_start);
    } catch (const metadata::ProcessIdTaken& error) {
      // main() would go on in a child process, which the signals that stop and reload a flow would not reach.
      throw Error(error.what());
    }
  });
}

}  // namespace sluice::cli
