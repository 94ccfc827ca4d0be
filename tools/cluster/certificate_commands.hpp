#pragma once

// The subcommands of `sluice cluster` that make certificates. `directory` is that of --certs.

#include <string>
#include <vector>

#include <sluice/tools/command/exit_code.hpp>

namespace sluice::cluster_tools {

/// Makes the authority if there is none, and a certificate for each of these nodes that lacks one. A new authority
/// with no names gets node1, node2 and node3.
command::ExitCode cluster_init_command(const std::string& directory, std::vector<std::string> nodes, bool json);

/// Replaces the key and certificate of a node that has been given one before.
command::ExitCode cluster_renew_command(const std::string& directory, const std::string& node, bool json);

}  // namespace sluice::cluster_tools
