#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/tools/cluster/cluster_status.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::cluster_tools {
namespace {

using Reports = std::map<MemberId, coordination::MemberReport>;

const char* name_of(ClusterStatus::State state) {
  constexpr std::array names{"connected", "disconnected", "draining", "left"};
  return names.at(static_cast<std::size_t>(state));
}

Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

bool is_heard(MemberId id, const Reports& reports) {
  return reports.size() == 1 ||
         std::ranges::any_of(reports, [&](const auto& it) { return it.second.connected.contains(id); });
}

ClusterStatus::Node node_of(MemberId id, const coordination::ClusterSnapshot& snapshot, const Reports& reports) {
  const coordination::MemberList::Entry& entry = snapshot.member_list.members.at(id);
  ClusterStatus::Node node{.id = id, .name = entry.name, .info = snapshot.infos.at(id)};
  const auto report = reports.find(id);
  if (entry.departure) {
    node.state = ClusterStatus::State::left;
  } else if (report == reports.end()) {
    if (entry.drains_to) node.waits_for = fmt::format("{} to be started again", entry.name);
  } else {
    node.is_primary = snapshot.primary_session != 0 && snapshot.member_list.term.primary == id;
    node.waits_for = report->second.waits_for;
    node.troubles = report->second.troubles;
    if (node.is_primary || is_heard(id, reports)) {
      node.state = entry.drains_to ? ClusterStatus::State::draining : ClusterStatus::State::connected;
    } else {
      node.troubles.emplace_back("it has a session with ZooKeeper, but no other node hears it");
    }
  }
  return node;
}

}  // namespace

ClusterStatus ClusterStatus::of(const std::string& cluster, const coordination::ClusterSnapshot& snapshot,
                                const Reports& reports) {
  ClusterStatus status{cluster, snapshot.flow_version};
  for (const auto& [id, entry] : snapshot.member_list.members) {
    if (snapshot.member_list.find(entry.name) == id) status.nodes.push_back(node_of(id, snapshot, reports));
  }
  std::ranges::sort(status.nodes, {}, &Node::name);
  return status;
}

Json ClusterStatus::json() const {
  const auto primary = std::ranges::find_if(nodes, &Node::is_primary);
  const auto node_json = [](const Node& node) {
    return Json::object({{"name", node.name},
                         {"state", name_of(node.state)},
                         {"primary", node.is_primary},
                         {"flow_version", node.info.flow_version},
                         {"address", node.info.address},
                         {"page", unless_empty(node.info.page)},
                         {"waits_for", unless_empty(node.waits_for)},
                         {"troubles", Json::array_of(node.troubles, std::identity())}});
  };
  return Json::object({{"cluster", cluster},
                       {"flow_version", flow_version},
                       {"primary", primary != nodes.end() ? Json(primary->name) : Json()},
                       {"nodes", Json::array_of(nodes, node_json)}});
}

std::string ClusterStatus::text() const {
  command::TextTable table("<<<><<");
  table.add({"NODE", "STATE", "ROLE", "FLOW", "ADDRESS", "PAGE"});
  std::string notes;
  for (const Node& node : nodes) {
    const bool has_left = node.state == State::left;
    table.add({node.name, name_of(node.state), node.is_primary ? "primary" : "", std::to_string(node.info.flow_version),
               has_left ? "" : node.info.address, has_left ? "" : node.info.page});
    if (!node.waits_for.empty()) notes += fmt::format("{} waits for {}\n", node.name, printable(node.waits_for));
    for (const std::string& trouble : node.troubles) notes += fmt::format("{}: {}\n", node.name, printable(trouble));
  }
  return fmt::format("cluster {}, flow version {}\n\n{}{}{}", cluster, flow_version, table.text(),
                     notes.empty() ? "" : "\n", notes);
}

}  // namespace sluice::cluster_tools
