// The operations that monitor, start and stop processors.

#include <algorithm>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/tools/api/cluster.hpp>
#include <sluice/tools/api/operations.hpp>
#include <sluice/tools/api/statistics.hpp>
#include <sluice/tools/inspect/formatting.hpp>

namespace sluice::api {
namespace {

using admin::without_spaces;
using inspect::load_json;

Json history_json(const Engine& engine, const Query& query) {
  const Duration span = parse_duration(query.find("span").value_or("5 min"));
  if (span > longest_history) throw Error("the history goes back {}", to_text(longest_history));
  const std::optional<TrafficHistory> history = engine.history(query.get("name"), span);
  if (!history) throw http::RequestError(404, "the flow has no processor or connection of that name");
  return Json::object({{"start", utc_text(history->start)},
                       {"step_seconds", seconds_json(history->step)},
                       {"steps", Json::array_of(history->steps, [](const Traffic& step) {
                          Json json = traffic_json(step);
                          json.add("held", load_json(step.held));
                          return json;
                        })}});
}

Json bulletins_json(const Engine& engine, const Call& call) {
  std::vector<Bulletin> bulletins = engine.bulletins();
  std::erase_if(bulletins, [after = call.query.number("after")](const Bulletin& it) { return it.id <= after; });
  return Json::object({{"bulletins", Json::array_of(bulletins, [&](const Bulletin& it) {
                          return Json::object({{"id", it.id},
                                               {"time", utc_text(it.time)},
                                               {"level", it.is_error ? "error" : "warning"},
                                               {"processor", it.processor.empty() ? Json() : it.processor},
                                               {"message", call.caller.sees_data() ? it.message : Json()}});
                        })}});
}

enum class Control { start, stop, run_once, terminate };

void apply(Control action, Engine& engine, const std::string& processor) {
  try {
    if (action == Control::run_once) return engine.run_once(processor);
    if (action == Control::terminate) return engine.terminate(processor);
    engine.set_running(processor, action == Control::start);
  } catch (const Outage&) {
    throw;
  } catch (const Exception& error) {
    throw operate::Conflict(error.what());
  }
}

/// For a group, the command goes to those of its processors that it applies to.
http::Response control(Control action, const ApiContext& context, const Query& query) {
  const std::shared_ptr<const operate::Revision> running = context.deployment.running();
  const std::optional<std::string> processor = query.find("processor");
  const std::optional<std::string> group = query.find("group");
  if (processor.has_value() == group.has_value()) throw Error("name either a processor or a group");
  bool is_known = false;
  Json done = Json::array();
  for (const Node& node : running->checked.flow->nodes) {
    if (processor ? node.name != *processor : !group->empty() && !node.name.starts_with(*group + "/")) continue;
    is_known = true;
    if (group && node.disabled && action != Control::stop) continue;
    try {
      apply(action, context.engine, node.name);
      done.items.emplace_back(node.name);
    } catch (const operate::Conflict&) {
      if (processor) throw;
    }
  }
  if (!is_known)
    throw http::RequestError(404, fmt::format("the flow has no {} of that name", processor ? "processor" : "group"));
  return json_response(Json::object({{"processors", done}}));
}

Json tap_json(const ApiContext& context, const Query& query) {
  const std::vector<QueueStatistics> queues = context.engine.statistics().queues;
  const std::string wanted = query.get("connection");
  auto found = std::ranges::find(queues, wanted, &QueueStatistics::name);
  if (found == queues.end())
    found = std::ranges::find(queues, without_spaces(wanted), [](const auto& it) { return without_spaces(it.name); });
  if (found == queues.end()) {
    throw http::RequestError(
        404, fmt::format("there is no connection {}; {}", quote(wanted), suggest(wanted, names_of(queues))));
  }
  return context.taps.read(*found, query.number("after"), context.deployment.running()->checked.flow->redactor);
}

}  // namespace

void add_engine_operations(Operations& operations, const ApiContext& context) {
  const auto add_reading = [&](const char* name, auto read) {
    operations[name] = {Workload::memory, [read](const Call& call) { return json_response(read(call)); }};
  };
  add_reading("getStatistics", [&](const Call& call) { return statistics_json(context, call.caller); });
  add_reading("getHistory", [&](const Call& call) { return history_json(context.engine, call.query); });
  add_reading("listBulletins", [&](const Call& call) { return bulletins_json(context.engine, call); });
  add_reading("tapConnection", [&](const Call& call) { return tap_json(context, call.query); });
  operations["getCluster"] = {Workload::cluster,
                              [&](const Call& call) { return json_response(cluster_json(context, call.caller)); }};

  for (const auto& [name, action] :
       {std::pair("start", Control::start), std::pair("stop", Control::stop), std::pair("runOnce", Control::run_once),
        std::pair("terminate", Control::terminate)}) {
    operations[name] = {Workload::change,
                        [&context, action = action](const Call& call) { return control(action, context, call.query); },
                        true};
  }
}

}  // namespace sluice::api
