#include <functional>
#include <utility>

#include <sluice/actors/cluster/node/peers.hpp>
#include <sluice/actors/engine/engine.hpp>
#include <sluice/tools/api/troubles.hpp>

namespace sluice::api {

std::vector<Trouble> troubles_of(const ApiContext& context, RunPhase phase) {
  const bool is_running = phase == RunPhase::running;
  std::vector<Trouble> troubles =
      is_running ? context.engine.troubles_with_causes() : troubles_in(context.engine.statistics());
  if (!is_running) std::erase_if(troubles, std::mem_fn(&Trouble::is_outage));
  if (std::optional<Trouble> refusal = context.deployment.refused_reload()) troubles.push_back(*std::move(refusal));
  if (!is_running || context.peers == nullptr) return troubles;
  for (std::string& summary : context.peers->troubles()) troubles.push_back({.summary = std::move(summary)});
  for (const cluster::Peers::Status& node : context.peers->nodes()) {
    if (node.traffic.trouble.empty()) continue;
    troubles.push_back({.summary = fmt::format("transfers to the node {} do not get through: {}", quote(node.name),
                                               node.traffic.trouble)});
  }
  return troubles;
}

Json troubles_json(const std::vector<Trouble>& troubles, const Caller& caller) {
  return Json::array_of(troubles, [&](const Trouble& it) { return caller.sees_data() ? it.text() : it.public_text(); });
}

}  // namespace sluice::api
