#pragma once

// The options of `sluice run`. The API server and the cluster each take their part of them.

#include <cstdint>
#include <string>
#include <vector>

#include <sluice/tools/command/flow_arguments.hpp>

namespace sluice::command {

inline constexpr const char* default_data_directory = "sluice-data";

/// Where and how `run` serves the web UI and the API.
struct ListenOptions {
  bool is_off = false;
  std::string address;  ///< empty for the default
  std::string certificate;
  std::string key;
  std::vector<std::string> hosts;  ///< further names that the `Host` header may have
};

/// How `run` takes part in a cluster.
struct ClusterOptions {
  std::string cluster;  ///< HOSTS/NAME, or empty for a standalone node
  std::string node;
  std::string credentials;  ///< the directory of certificates; empty for the default
  std::string listen = "127.0.0.1:0";
  std::string address;  ///< where other nodes connect, if that differs from `listen`
  bool is_standby = false;
  bool is_network_private = false;  ///< if so, ZooKeeper is reached without TLS
};

struct RunArguments {
  FlowArguments flow;
  std::string data_directory = default_data_directory;
  std::string log_level = "info";
  std::string log_file;
  std::string log_max_size = "100 MB";
  std::uint64_t log_files = 10;
  ListenOptions listen;
  ClusterOptions cluster;
  bool watch = false;
  bool once = false;
  bool json = false;
};

}  // namespace sluice::command
