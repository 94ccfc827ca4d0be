#include <set>

#include <sluice/actors/cluster/wire/certificates.hpp>
#include <sluice/config/json/json.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/cluster/certificate_commands.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::cluster_tools {
namespace {

Json certificate_json(const wire::Certificate& certificate) {
  return Json::object(
      {{"node", certificate.node}, {"serial", certificate.serial}, {"expires", utc_text(certificate.expires)}});
}

void print_issued(const wire::Certificate& certificate) {
  fmt::print("Issued {0}.pem and {0}.key, serial {1}, valid until {2}\n", certificate.node, certificate.serial,
             utc_text(certificate.expires));
}

}  // namespace

command::ExitCode cluster_init_command(const std::string& directory, std::vector<std::string> nodes, bool json) {
  for (const std::string& node : nodes) wire::check_node_name(node);
  const wire::CredentialsDirectory credentials(directory);
  const bool is_new = !credentials.has_authority();
  if (is_new) credentials.make_authority();
  if (is_new && nodes.empty()) nodes = {"node1", "node2", "node3"};

  std::vector<wire::Certificate> issued;
  std::vector<std::string> kept;
  std::set<std::string> seen;
  for (const std::string& node : nodes) {
    if (!seen.insert(node).second) continue;
    if (!is_new && credentials.has_certificate(node)) {
      kept.push_back(node);
    } else {
      issued.push_back(credentials.issue(node));
    }
  }

  if (json) {
    fmt::print("{}\n", to_indented_text(Json::object({{"directory", directory},
                                                      {"new_authority", is_new},
                                                      {"issued", Json::array_of(issued, certificate_json)},
                                                      {"kept", Json::array_of(kept, std::identity())}})));
    return command::ExitCode::fine;
  }
  fmt::print("{} in {}\n", is_new ? "Made a cluster's authority" : "Kept the authority", printable(directory));
  for (const wire::Certificate& certificate : issued) print_issued(certificate);
  for (const std::string& node : kept) fmt::print("Kept {0}.pem: `sluice cluster renew {0}` replaces it\n", node);
  if (nodes.empty()) fmt::print("To add nodes, name them: sluice cluster init NODE...\n");
  if (!issued.empty()) {
    fmt::print("A node needs ca.pem, zookeeper.secret and its own two files. Keep ca.key off the nodes.\n");
  }
  return command::ExitCode::fine;
}

command::ExitCode cluster_renew_command(const std::string& directory, const std::string& node, bool json) {
  const wire::CredentialsDirectory credentials(directory);
  const std::vector<wire::Certificate> earlier = credentials.issued(node);
  if (earlier.empty()) {
    throw Error("the authority in {} has issued nothing to {}: add the node with `sluice cluster init {}`", directory,
                quote(node), node);
  }
  const wire::Certificate certificate = credentials.issue(node);
  if (json) {
    fmt::print("{}\n", to_indented_text(Json::object({{"directory", directory},
                                                      {"issued", certificate_json(certificate)},
                                                      {"superseded", Json::array_of(earlier, certificate_json)}})));
  } else {
    print_issued(certificate);
    fmt::print("Copy both to the node, which uses them without a restart.\n");
    fmt::print("Superseded, but valid until expired or revoked: {}\n", command::counted(earlier.size(), "certificate"));
  }
  return command::ExitCode::fine;
}

}  // namespace sluice::cluster_tools
