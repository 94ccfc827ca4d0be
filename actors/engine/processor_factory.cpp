#include <sluice/actors/engine/processor_factory.hpp>
#include <sluice/flows/session/prioritizers.hpp>
#include <sluice/flows/session/processor_profile.hpp>

namespace sluice::engine {

Processors make_processors(const Flow& flow) {
  Processors processors;
  for (const Node& node : flow.nodes) {
    processors.push_back(Setup(node.setup).create());
    if (!processors.back()) throw Error("{}: its properties are not valid", node.name);
  }
  return processors;
}

void check_processor(const Node& node, Processor& processor, const EngineContext& context) {
  const Sources sources = context.options.sources;
  const session::ProcessorProfile profile = session::profile_of(processor);
  const bool is_off =
      (sources == Sources::off && profile.is_source) ||
      ((sources != Sources::run || (node.primary_only && context.membership != nullptr)) && profile.is_listener);
  try {
    if (!node.disabled && !is_off) processor.check(context.environment);
  } catch (const Exception& error) {
    throw Error("{}: {}", node.name, error.what());
  }
}

void check_services(const Flow& flow, const Flow* running, Environment& environment) {
  for (const auto& [name, service] : flow.services) {
    if (running != nullptr && running->services.contains(name) &&
        running->services.at(name).instance == service.instance) {
      continue;
    }
    try {
      service.instance->check(environment);
    } catch (const Exception& error) {
      throw Error("{}: {}", name, error.what());
    }
  }
}

ProcessorNames processors_to_stop(const Flow& next, const Processors& processors, const runtime::Runtime& running) {
  const std::vector<bool> follows_splits = store::Topology::of(next, processors).follows_splits();
  std::map<std::string_view, std::size_t> nodes;
  for (const Node& node : next.nodes) nodes.emplace(node.name, nodes.size());
  std::map<std::string_view, const Connection*> connections;
  for (const Connection& connection : next.connections) connections.emplace(connection.name, &connection);

  ProcessorNames to_stop;
  for (std::size_t index = 0; index < running.flow.nodes.size(); ++index) {
    const Node& node = running.flow.nodes[index];
    const auto same = nodes.find(node.name);
    if (same == nodes.end() || node.definition.empty() || node.definition != next.nodes[same->second].definition ||
        (!running.topology.processors[index].is_source &&
         running.follows_splits[index] != follows_splits[same->second])) {
      to_stop.insert(node.name);
    }
  }
  for (const Connection& connection : running.flow.connections) {
    const std::string& consumer = running.flow.nodes[connection.to].name;
    const auto same = connections.find(connection.name);
    if (same == connections.end() || next.nodes[same->second->to].name != consumer ||
        same->second->expire_after != connection.expire_after ||
        session::effective_prioritizers(same->second->prioritizers) !=
            session::effective_prioritizers(connection.prioritizers)) {
      to_stop.insert(consumer);
    }
  }
  return to_stop;
}

void check_reloadable(const Settings& next, const Settings& running) {
  if (next.threads != running.threads || next.metadata_directory != running.metadata_directory ||
      next.content_directories != running.content_directories ||
      next.provenance_directories != running.provenance_directories) {
    throw Error("the threads and the directories in the settings cannot change while the flow runs: restart Sluice");
  }
}

}  // namespace sluice::engine
