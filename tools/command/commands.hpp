#pragma once

// The subcommands of `sluice`. Each prints its result to stdout. One that cannot start throws Error.

#include <string>
#include <vector>

#include <sluice/config/load/flow_file.hpp>

namespace sluice::command {

enum class ExitCode { fine = 0, failed = 1, not_started = 2 };

/// A flow file, and what the command line changes in it.
struct FlowArguments {
  std::string path;  ///< empty for a node that has only its cluster's flow
  Parameters parameters;
  std::string parameters_file;
  std::string settings_file;
};

CheckedFlow check_flow(const FlowArguments& arguments, LoadOptions options = {});

Json problems_json(const Problems& problems);

/// To stderr.
void print_problems(const Problems& problems);

/// Where and how `run` serves the page and the API.
struct ListenOptions {
  bool is_off = false;
  std::string address;  ///< empty for the default
  std::string certificate;
  std::string key;
  std::vector<std::string> hosts;
};

/// How `run` takes part in a cluster.
struct ClusterOptions {
  std::string cluster;  ///< HOSTS/NAME, or empty for a node on its own
  std::string node;
  std::string credentials;  ///< empty for the default
  std::string listen = "127.0.0.1:0";
  std::string address;  ///< what the others dial, if not that
  bool is_standby = false;
  bool is_network_private = false;  ///< so ZooKeeper is reached without TLS
};

struct RunArguments {
  FlowArguments flow;
  std::string data_directory = "sluice-data";
  std::string log_level = "info";
  std::string log_file;
  std::string log_max_size = "100 MB";
  std::size_t log_files = 10;
  ListenOptions listen;
  ClusterOptions cluster;
  bool watch = false;
  bool once = false;
  bool json = false;
};

/// Takes over SIGINT, SIGTERM and SIGHUP, so it must be called before the process has a second thread.
ExitCode run_command(const RunArguments& arguments, TimePoint process_start);

ExitCode validate_command(const FlowArguments& arguments, bool json);
/// Writes to stdout if `output` is empty.
ExitCode import_command(const std::string& nifi_file, const std::string& output);
ExitCode test_command(const std::vector<std::string>& files, const std::string& log_level, bool live, bool json);
ExitCode expr_command(const std::string& source, const AttributeMap& attributes, const Parameters& parameters);

enum class ListFormat { text, json, markdown };

ExitCode list_command(ListFormat listing);
ExitCode describe_command(const std::string& type, bool json);
ExitCode schema_command();

}  // namespace sluice::command
