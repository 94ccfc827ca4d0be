#pragma once

// The subcommands of `sluice cluster`.

#include <string>
#include <vector>

#include <sluice/tools/command/commands.hpp>

namespace sluice::clustering {

struct ClusterArguments {
  std::string cluster;      ///< empty for that of the data directory
  std::string credentials;  ///< empty for those of the data directory, or with a cluster for the default
  std::string data_directory = RunArguments().data_directory;
  std::string node;
  std::vector<std::string> nodes;
  FlowArguments flow;
  bool is_network_private = false;
  bool superseded = false;
  bool no_wait = false;
  bool json = false;
};

ExitCode init_command(const ClusterArguments& arguments);
ExitCode renew_command(const ClusterArguments& arguments);
ExitCode revoke_command(const ClusterArguments& arguments);

ExitCode status_command(const ClusterArguments& arguments);
ExitCode drain_command(const ClusterArguments& arguments);
ExitCode forget_command(const ClusterArguments& arguments);

ExitCode flow_command(const ClusterArguments& arguments);
ExitCode publish_command(const ClusterArguments& arguments);

}  // namespace sluice::clustering
