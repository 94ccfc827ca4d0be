#pragma once

// The subcommands of `sluice cluster`.

#include <string>
#include <vector>

#include <sluice/tools/command/commands.hpp>

namespace sluice::clustering {

struct Arguments {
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

ExitCode init_command(const Arguments& arguments);
ExitCode renew_command(const Arguments& arguments);
ExitCode revoke_command(const Arguments& arguments);

ExitCode status_command(const Arguments& arguments);
ExitCode drain_command(const Arguments& arguments);
ExitCode forget_command(const Arguments& arguments);

ExitCode flow_command(const Arguments& arguments);
ExitCode publish_command(const Arguments& arguments);

}  // namespace sluice::clustering
