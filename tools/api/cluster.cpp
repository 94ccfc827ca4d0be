#include <sluice/actors/cluster/node/peers.hpp>
#include <sluice/tools/api/cluster.hpp>
#include <sluice/tools/api/statistics.hpp>
#include <sluice/tools/api/totals.hpp>
#include <sluice/tools/inspect/formatting.hpp>

namespace sluice::api {
namespace {

constexpr const char* statistics_request = "statistics";

/// A node that hangs, and is not yet marked as disconnected, delays a response by this long.
constexpr Duration peer_timeout = std::chrono::seconds(2);

/// Null for a node of another release that did not know the question.
Json statistics_in(const std::string& answer) {
  try {
    Json json = parse_json(answer, JsonSyntax::standard);
    return json.kind == Json::Kind::object ? json : Json();
  } catch (const JsonError&) {
    return {};
  }
}

Json node_json(const cluster::Peers::Status& node, const Json& statistics) {
  const auto unless_empty = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return Json::object({{"name", node.name},
                       {"self", node.is_self},
                       {"primary", node.is_primary},
                       {"state", !node.is_connected ? "disconnected"
                                 : node.is_draining ? "draining"
                                                    : "connected"},
                       {"flow_version", node.flow_version},
                       {"address", unless_empty(node.address)},
                       {"page", unless_empty(node.page)},
                       {"last_heard", inspect::time_json(node.last_heard)},
                       {"statistics", statistics}});
}

}  // namespace

Json cluster_json(const ApiContext& context, const Caller& caller) {
  std::map<std::string, std::string> answers;
  std::vector<cluster::Peers::Status> nodes{{.name = "local",
                                             .is_self = true,
                                             .is_primary = true,
                                             .is_connected = true,
                                             .flow_version = context.deployment.running()->number}};
  if (context.peers != nullptr) {
    answers = context.peers->ask_all(statistics_request, peer_timeout);
    nodes = context.peers->nodes();
  }
  const Json own = statistics_json(context, caller);
  Json totals = first_totals(own);
  Json listed = Json::array();
  for (const cluster::Peers::Status& node : nodes) {
    const Json statistics = node.is_self ? own : statistics_in(answers[node.name]);
    if (!node.is_self && statistics.kind == Json::Kind::object) add_to_totals(totals, statistics);
    listed.items.push_back(node_json(node, statistics));
  }
  return Json::object({{"cluster", context.peers != nullptr ? Json(context.peers->cluster_name()) : Json()},
                       {"nodes", listed},
                       {"totals", totals}});
}

StatisticsResponder::StatisticsResponder(const ApiContext& context) : peers_(context.peers) {
  if (peers_ == nullptr) return;
  peers_->answer_with([&context](const std::string& request) {
    return request == statistics_request ? to_text(statistics_json(context, Caller{})) : "";
  });
}

StatisticsResponder::~StatisticsResponder() {
  if (peers_ != nullptr) peers_->answer_with(nullptr);
}

}  // namespace sluice::api
