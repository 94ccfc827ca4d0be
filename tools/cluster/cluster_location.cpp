#include <algorithm>
#include <filesystem>
#include <fstream>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/net/address.hpp>
#include <sluice/tools/cluster/cluster_location.hpp>
#include <sluice/tools/operate/control_directory.hpp>

namespace sluice::cluster_tools {
namespace {

constexpr std::string_view location_file = "cluster";

std::string host_of(const std::string& address) { return std::string(net::Authority(address).host); }

void check_address(std::string_view option, const std::string& address, std::int64_t least_port) {
  const std::optional<net::HostPort> parsed = net::HostPort::parse(address);
  if (!parsed || parsed->port < least_port)
    throw Error("{} takes HOST:PORT, such as 10.0.0.1:8790, and not {}", option, quote(address));
}

}  // namespace

ClusterLocation ClusterLocation::load_from(const std::string& data_directory) {
  const Json saved = parse_json(operate::ControlDirectory(data_directory).read(location_file).value_or("{}"));
  const Json* cluster = saved.find("cluster");
  const Json* credentials = saved.find("certs");
  if (cluster == nullptr || credentials == nullptr)
    throw Error("no node of a cluster has run on {}: give --cluster HOSTS/NAME, or a node's --data", data_directory);
  return {cluster->text, credentials->text, saved.find("private_network") != nullptr};
}

void ClusterLocation::save_in(const std::string& data_directory) const {
  Json saved = Json::object({{"cluster", cluster}, {"certs", std::filesystem::absolute(credentials).string()}});
  if (is_network_private) saved.add("private_network", true);
  operate::ControlDirectory(data_directory).write(location_file, to_text(saved) + "\n");
}

coordination::ClusterAddress ClusterLocation::address(const std::string& node) const {
  coordination::ClusterAddress address = coordination::ClusterAddress::parse(cluster);
  address.secret = wire::CredentialsDirectory(credentials).zookeeper_secret();
  if (is_network_private) return address;
  wire::TlsClientFiles files = wire::CredentialsDirectory(credentials).zookeeper_tls_files(node);
  if (!files.authorities.empty() || !std::ranges::all_of(address.servers(), &net::HostPort::is_loopback))
    address.tls = std::move(files);
  return address;
}

std::string credentials_path(const std::string& given) {
  return given.empty() ? std::string(wire::CredentialsDirectory::default_path) : given;
}

void check_addresses(const command::ClusterOptions& cluster_options) {
  check_address("--node-listen", cluster_options.listen, 0);
  if (!cluster_options.address.empty()) check_address("--node-address", cluster_options.address, 1);
  const std::string host = host_of(cluster_options.address.empty() ? cluster_options.listen : cluster_options.address);
  if (host == "0.0.0.0" || host == "[::]" || host == "::")
    throw Error("the other nodes cannot dial {}: say with --node-address where they reach this one", host);
}

std::string dialled_address(const command::ClusterOptions& cluster_options, std::uint16_t port) {
  return cluster_options.address.empty() ? fmt::format("{}:{}", host_of(cluster_options.listen), port)
                                         : cluster_options.address;
}

std::string directory_lock_id(const std::string& data_directory) {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  const std::optional<FileStatus> status = FileSystem().status(data_directory);
  return boot.empty() || !status ? "" : fmt::format("{} {} {}", boot, status->device, status->inode);
}

void check_not_revoked(const wire::Certificate& certificate, const coordination::MemberList& member_list) {
  if (member_list.revoked.contains(certificate.serial))
    throw Revoked("the certificate of {0} has been revoked: `sluice cluster renew {0}` makes a new one",
                  certificate.node);
}

}  // namespace sluice::cluster_tools
