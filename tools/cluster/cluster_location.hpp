#pragma once

// The options that say where a cluster and a node are, and the checks of them.

#include <cstdint>
#include <string>

#include <sluice/actors/cluster/coordination/member_list.hpp>
#include <sluice/actors/cluster/coordination/zookeeper.hpp>
#include <sluice/actors/cluster/wire/certificates.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/tools/command/run_arguments.hpp>

namespace sluice::cluster_tools {

/// As on the command line.
struct ClusterLocation {
  std::string cluster;
  std::string credentials;
  bool is_network_private = false;

  /// The location that a node has saved in its data directory. Throws Error if there is nothing.
  static ClusterLocation load_from(const std::string& data_directory);
  void save_in(const std::string& data_directory) const;

  /// With the secret, and with TLS unless the network is private, or ZooKeeper is on loopback and the credentials
  /// name no authority for it. `node` is whose certificate to show, if that matters. Throws Error.
  coordination::ClusterAddress address(const std::string& node = {}) const;
};

/// The value of --certs, or its default.
std::string credentials_path(const std::string& given);

/// Throws Error unless the other nodes could dial what the options say.
void check_addresses(const command::ClusterOptions& cluster_options);
std::string dialled_address(const command::ClusterOptions& cluster_options, std::uint16_t port);

/// For MemberInfo::directory_lock. Empty if it cannot be told.
std::string directory_lock_id(const std::string& data_directory);

/// The node's own certificate has been revoked.
class Revoked : public Error {
 public:
  using Error::Error;
};

void check_not_revoked(const wire::Certificate& certificate, const coordination::MemberList& member_list);

}  // namespace sluice::cluster_tools
