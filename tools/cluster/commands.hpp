#pragma once

// The subcommands of `sluice cluster`.

#include <string>
#include <vector>

#include <sluice/tools/command/command_line.hpp>
#include <sluice/tools/command/exit_code.hpp>
#include <sluice/tools/command/flow_arguments.hpp>
#include <sluice/tools/command/run_arguments.hpp>

namespace sluice::cluster_tools {

struct ClusterArguments {
  std::string cluster;      ///< empty for that of the data directory
  std::string credentials;  ///< empty for those of the data directory, or with a cluster for the default
  std::string data_directory = command::default_data_directory;
  std::string node;
  std::vector<std::string> nodes;
  command::FlowArguments flow;
  bool is_network_private = false;
  bool superseded = false;
  bool no_wait = false;
  bool json = false;
};

command::ExitCode init_command(const ClusterArguments& arguments);
command::ExitCode renew_command(const ClusterArguments& arguments);
command::ExitCode revoke_command(const ClusterArguments& arguments);

command::ExitCode status_command(const ClusterArguments& arguments);
command::ExitCode drain_command(const ClusterArguments& arguments);
command::ExitCode forget_command(const ClusterArguments& arguments);

command::ExitCode flow_command(const ClusterArguments& arguments);
command::ExitCode publish_command(const ClusterArguments& arguments);

/// Declares `sluice cluster`, whose subcommands call the functions above.
void add_cluster_commands(command::Command sluice);

}  // namespace sluice::cluster_tools
