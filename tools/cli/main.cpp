#include <cerrno>
#include <cstdio>
#include <system_error>
#include <variant>

#include <CLI/CLI.hpp>

#include <sluice/config/flow/flow_keys.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/storage/metadata/database.hpp>
#include <sluice/tools/cli/init_command.hpp>
#include <sluice/tools/cli/operating_commands.hpp>
#include <sluice/tools/cli/process_limits.hpp>
#include <sluice/tools/cluster/commands.hpp>
#include <sluice/tools/command/commands.hpp>
#include <sluice/tools/command/options.hpp>
#include <sluice/tools/command/process_usage.hpp>
#include <sluice/tools/command/usage.hpp>
#include <sluice/tools/inspect/command_line.hpp>
#include <sluice/version.hpp>

namespace sluice::cli {
namespace {

/// The kernel tells a process's start only to 10 ms. Until main(), the loader has had the CPU nearly all the time.
TimePoint estimate_process_start() { return std::chrono::system_clock::now() - command::process_cpu_time(); }

void add_log_level(CLI::App& command, std::string& level) {
  command.add_option("--log-level", level, "The least that is logged")
      ->transform(CLI::IsMember(
          std::vector<std::string>(config::log_level_names.begin(), config::log_level_names.end()), CLI::ignore_case))
      ->capture_default_str();
}

void add_serving(CLI::App& run, command::RunArguments& arguments) {
  run.add_flag("--watch", arguments.watch, "Reload the flow when its files change, as SIGHUP does");
  command::add_path(run, "--log-file", "FILE", arguments.log_file, "Log to this file instead of stderr");
  run.add_option("--log-max-size", arguments.log_max_size, "Then the file is rotated")
      ->needs("--log-file")
      ->capture_default_str();
  run.add_option("--log-files", arguments.log_files, "How many rotated files are kept")
      ->needs("--log-file")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();

  command::ListenOptions& listening = arguments.listen;
  command::add_path(run, "--listen", "HOST:PORT", listening.address,
                    "Where the page and the API are served (default: 127.0.0.1:8780)");
  command::add_path(run, "--tls-cert", "FILE", listening.certificate, "Serve TLS with this PEM certificate chain");
  command::add_path(run, "--tls-key", "FILE", listening.key, "Its PEM key");
  run.get_option("--tls-cert")->needs("--tls-key")->needs("--listen");
  run.get_option("--tls-key")->needs("--tls-cert");
  run.add_option("--allow-host", listening.hosts, "Also answer to this name, such as a proxy's; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
  run.add_flag("--no-listen", listening.is_off, "Serve nothing")->excludes("--listen")->excludes("--allow-host");
}

void add_joining(CLI::App& run, command::ClusterOptions& joining) {
  command::add_path(
      run, "--cluster", "HOSTS/NAME", joining.cluster,
      "Run as a node of this cluster, such as 127.0.0.1:2181/sluice; FLOW may be left out once it has one");
  command::add_path(run, "--node", "ID", joining.node, "This node's name");
  command::add_path(run, "--certs", "DIR", joining.credentials,
                    "The cluster's credentials (default: ./sluice-cluster)");
  command::add_path(run, "--node-listen", "HOST:PORT", joining.listen,
                    "Where it listens for the others (default: 127.0.0.1:0)");
  command::add_path(run, "--node-address", "HOST:PORT", joining.address, "What the others dial, if that differs");
  run.add_flag("--standby", joining.is_standby, "Wait until that node is dead, then take over its data directory");
  run.add_flag("--private-network", joining.is_network_private,
               "Reach ZooKeeper without TLS: no one else can see or change that traffic");
  run.get_option("--cluster")->needs("--node")->excludes("--once");
  for (const char* name : {"--node", "--certs", "--node-listen", "--node-address", "--standby", "--private-network"})
    run.get_option(name)->needs("--cluster");
}

using Clustering =
    std::vector<std::pair<const CLI::App*, command::ExitCode (*)(const cluster_tools::ClusterArguments&)>>;

Clustering add_clustering(CLI::App& app, cluster_tools::ClusterArguments& arguments) {
  CLI::App& cluster = *app.add_subcommand("cluster", "Set up, show or change a cluster")->require_subcommand(1);
  Clustering commands;
  const auto add = [&](const char* name, const char* help, auto perform) -> CLI::App& {
    CLI::App& command = *cluster.add_subcommand(name, help);
    command::add_path(command, "--certs", "DIR", arguments.credentials,
                      "The cluster's credentials (default: ./sluice-cluster)");
    command.add_flag("--json", arguments.json, "Print the result as JSON");
    commands.emplace_back(&command, perform);
    return command;
  };
  const auto add_online = [&](const char* name, const char* help, auto perform) -> CLI::App& {
    CLI::App& command = add(name, help, perform);
    command::add_path(command, "--cluster", "HOSTS/NAME", arguments.cluster, "As for `run`");
    command.add_flag("--private-network", arguments.is_network_private, "As for `run`");
    command::add_path(command, "--data", "DIR", arguments.data_directory,
                      "Or the data directory of one of its nodes (default: ./sluice-data)");
    return command;
  };
  add("init", "Make the authority, and certificates for nodes", cluster_tools::init_command)
      .add_option("NODE", arguments.nodes, "Their names (default: node1 node2 node3)");
  CLI::App& renew = add("renew", "Give a node a new key and certificate", cluster_tools::renew_command);
  CLI::App& revoke = add_online("revoke", "Shut out a node's certificates", cluster_tools::revoke_command);
  revoke.add_flag("--superseded", arguments.superseded, "Only those from before its last renewal");
  add_online("status", "Show the nodes", cluster_tools::status_command);
  CLI::App& drain = add_online("drain", "Have a node hand over all its work, and leave", cluster_tools::drain_command);
  drain.add_flag("--no-wait", arguments.no_wait, "Return once the request is recorded");
  CLI::App& forget = add_online("forget", "Give up a node whose disk is lost", cluster_tools::forget_command);
  for (CLI::App* command : {&renew, &revoke, &drain, &forget})
    command->add_option("NODE", arguments.node, "Its name")->required();
  add_online("flow", "Print the cluster's flow file", cluster_tools::flow_command);
  command::add_flow(add_online("publish", "Make a file the cluster's next flow", cluster_tools::publish_command),
                    arguments.flow);
  return commands;
}

using Operating = std::vector<std::pair<const CLI::App*, command::ExitCode (*)(const OperatingArguments&)>>;

/// Each comes before its parent.
Operating add_operating(CLI::App& app, OperatingArguments& arguments) {
  Operating commands;
  const auto add = [&](CLI::App& parent, const char* name, const char* help, auto perform) -> CLI::App& {
    CLI::App& command = *parent.add_subcommand(name, help);
    command::add_path(command, "--data", "DIR", arguments.data_directory,
                      "The data directory (default: ./sluice-data)");
    command.add_flag("--json", arguments.json, "Print the result as JSON");
    commands.emplace(commands.begin(), &command, perform);
    return command;
  };
  add(app, "open", "Print a link that signs in to the page of a running flow, once", open_command);
  add(app, "top", "Show the rates and queues of a running flow", top_command)
      .add_option("--count", arguments.count, "End after so many readings (default: 1, unless on a terminal)")
      ->check(CLI::PositiveNumber);
  CLI::App& tap = add(app, "tap", "Print flowfiles as they enter a connection", tap_command);
  tap.add_option("CONNECTION", arguments.subject, "Such as 'a -> b'")->required();
  tap.add_option("--limit", arguments.count, "End after so many")->check(CLI::PositiveNumber);
  add(app, "backup", "Copy a data directory, also while its flow runs", backup_command)
      .add_option("TARGET", arguments.subject, "A new or empty directory")
      ->required();

  CLI::App& user = add(app, "user", "List, add or remove those who may use the page and the API", list_users_command);
  add(user, "list", "List them (the default)", list_users_command);
  CLI::App& added = add(user, "add", "Add one, and print the token", add_user_command);
  added.add_option("--role", arguments.role, "What they may do")
      ->transform(CLI::IsMember({"viewer", "operator", "admin"}, CLI::ignore_case))
      ->capture_default_str();
  CLI::App& reset = add(user, "reset", "Give one a new token or password", reset_user_command);
  for (CLI::App* command : {&added, &reset}) {
    command->add_flag("--password", arguments.password, "Read a password from stdin instead of making a token");
  }
  for (CLI::App* command : {&added, &reset, &add(user, "remove", "Remove one", remove_user_command)}) {
    command->add_option("NAME", arguments.subject, "Letters, digits and . _ - @")->required();
  }
  return commands;
}

/// CLI11 would only say that a command is required.
void refuse_unknown_command(const CLI::App& app, std::string_view word) {
  Names commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  if (!word.starts_with('-') && std::ranges::find(commands, word) == commands.end()) {
    throw Error("unknown command {}; {}", quote(word), suggest(word, commands));
  }
}

/// Performs any command but `run`, which lasts too long to keep the options of all the others in memory.
std::variant<command::ExitCode, command::RunArguments> dispatch(int argc, char** argv) {
  CLI::App app("Sluice runs durable dataflows from one JSON file.", "sluice");
  app.set_version_flag("--version", "sluice " SLUICE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit codes: 0 fine; 1 the work ran, and something failed or remains; 2 it could not start.");
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return fmt::format("sluice: {}\nRun it with --help to see the usage.\n", printable(error.what()));
  });

  std::string new_directory = ".";
  CLI::App& init = *app.add_subcommand("init", "Write a starter flow and its test");
  command::add_path(init, "DIR", "TEXT", new_directory, "Where (default: here)");

  command::RunArguments arguments;
  CLI::App& run = *app.add_subcommand("run", "Run a flow until it is stopped, or once");
  command::add_flow(run, arguments.flow, false);
  command::add_path(run, "--data", "DIR", arguments.data_directory,
                    "Where the queues are stored (default: ./sluice-data)");
  run.add_flag("--once", arguments.once, "Take what the sources have now, finish it, and exit");
  add_log_level(run, arguments.log_level);
  add_serving(run, arguments);
  add_joining(run, arguments.cluster);
  run.callback([&] {
    if (run.count("FLOW") == 0 && arguments.cluster.cluster.empty()) throw CLI::RequiredError("FLOW");
    if (run.count("FLOW") > 0 && arguments.flow.path.empty()) throw CLI::ValidationError("FLOW", "the path is empty");
  });

  CLI::App& validate = *app.add_subcommand("validate", "Print every error and warning of a flow");
  command::add_flow(validate, arguments.flow);

  std::string imported_flow;
  CLI::App& import = *app.add_subcommand("import", "Convert a NiFi flow, and name all that cannot be carried over");
  import.add_option("NIFI_FILE", arguments.flow.path, "A flow definition, snapshot, template or flow.json.gz")
      ->required();
  command::add_path(import, "-o,--output", "FLOW", imported_flow, "The flow file to write (default: stdout)");

  std::vector<std::string> test_files;
  std::string test_log_level = "off";
  CLI::App& test = *app.add_subcommand("test", "Run flow tests");
  test.add_option("FILE", test_files, "Flow test files")->required();
  bool is_live = false;
  test.add_flag("--live", is_live, "Let every sink write files, send requests and run programs for real");
  add_log_level(test, test_log_level);

  std::string source;
  AttributeMap attributes;
  CLI::App& expr = *app.add_subcommand("expr", "Evaluate an expression");
  expr.add_option("EXPRESSION", source, "Such as '${filename:toUpper()}'")->required();
  command::add_assignments(expr, "--attr", attributes, "Set an attribute; may be repeated");
  command::add_assignments(expr, "--param", arguments.flow.parameters, "Set a parameter; may be repeated");

  CLI::App& list = *app.add_subcommand("list", "List the processor types");
  CLI::Option* markdown = list.add_flag("--markdown")->description("Print all their manuals as one Markdown page");

  std::string type;
  CLI::App& describe = *app.add_subcommand("describe", "Print a processor type's manual");
  describe.add_option("TYPE", type, "Such as SplitText")->required();

  CLI::App& schema = *app.add_subcommand("schema", "Print the JSON Schema of flow files");

  bool& json = arguments.json;
  for (CLI::App* command : {&run, &validate, &test, &list, &describe, &schema}) {
    command->add_flag("--json", json, "Print the result as JSON");
  }
  markdown->excludes("--json");
  for (CLI::App* command : {&import, &test, &list, &describe, &schema}) command::add_plugins(*command);

  inspect::CommandLine inspection_commands(app);
  OperatingArguments operating;
  const auto operating_commands = add_operating(app, operating);
  cluster_tools::ClusterArguments cluster;
  const auto cluster_commands = add_clustering(app, cluster);

  const CLI::App& manual = *app.add_subcommand("manual", "Print the manual page, in roff");
  std::string shell;
  CLI::App& completion = *app.add_subcommand("completion", "Print a shell's completion script");
  completion.add_option("SHELL", shell, "Which")->check(CLI::IsMember({"bash", "zsh"}))->required();

  if (argc > 1) refuse_unknown_command(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? command::ExitCode::fine : command::ExitCode::not_started;
  }

  if (manual || completion) {
    const auto write = manual            ? command::manual_page
                       : shell == "bash" ? command::bash_completion
                                         : command::zsh_completion;
    fmt::print("{}", write(command::Usage::of(app)));
    return command::ExitCode::fine;
  }
  if (init) return init_command(new_directory);
  if (run) return arguments;
  if (validate) return command::validate_command(arguments.flow, json);
  if (import) return command::import_command(arguments.flow.path, imported_flow);
  if (test) return command::test_command(test_files, test_log_level, is_live, json);
  if (expr) return command::expr_command(source, attributes, arguments.flow.parameters);
  if (list)
    return command::list_command(*markdown ? command::ListFormat::markdown
                                 : json    ? command::ListFormat::json
                                           : command::ListFormat::text);
  if (describe) return command::describe_command(type, json);
  if (schema) return command::schema_command();
  if (const std::optional<command::ExitCode> code = inspection_commands.run()) return *code;
  for (const auto& [command, perform] : operating_commands) {
    if (*command) return perform(operating);
  }
  for (const auto& [command, perform] : cluster_commands) {
    if (*command) return perform(cluster);
  }
  std::fputs(app.help().c_str(), stderr);
  return command::ExitCode::not_started;
}

std::variant<command::ExitCode, command::RunArguments> dispatch_under_free_id(int argc, char** argv) {
  for (;;) {
    try {
      return dispatch(argc, argv);
    } catch (const metadata::ProcessIdTaken&) {
      if (const std::optional<int> code = continue_in_child()) return static_cast<command::ExitCode>(*code);
    }
  }
}

}  // namespace
}  // namespace sluice::cli

int main(int argc, char** argv) {
  using sluice::command::ExitCode;
  try {
    const sluice::TimePoint process_start = sluice::cli::estimate_process_start();
    sluice::cli::fit_address_space();
    const auto outcome = sluice::cli::dispatch_under_free_id(argc, argv);
    const auto* run = std::get_if<sluice::command::RunArguments>(&outcome);
    const sluice::command::ExitCode code = run != nullptr ? sluice::command::run_command(*run, process_start)
                                                          : std::get<sluice::command::ExitCode>(outcome);
    if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the result");
    return static_cast<int>(code);
  } catch (const sluice::Exception& error) {
    std::fprintf(stderr, "sluice: %s\n", error.what());
    return static_cast<int>(ExitCode::not_started);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sluice: %s\n", error.what());
    return static_cast<int>(ExitCode::failed);
  }
}
