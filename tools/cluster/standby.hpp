#pragma once

// `sluice run --standby`: a second process that waits to take over a node's data directory.

#include <string>

#include <sluice/actors/cluster/coordination/cluster_observer.hpp>
#include <sluice/tools/command/stop_signals.hpp>

namespace spdlog {
class logger;
}

namespace sluice::cluster_tools {

/// Waits until the node has no session and no process holds its data directory, in which it changes nothing. Returns
/// false if the node has left the cluster, or a signal came first. Another standby may still get the lock first.
bool await_takeover(coordination::ClusterObserver& observer, const std::string& node, const std::string& data_directory,
                    command::StopSignals& signals, spdlog::logger& logger);

}  // namespace sluice::cluster_tools
