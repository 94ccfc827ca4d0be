#include <algorithm>

#include <sluice/config/checks/ignored_failures.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/session/processor_profile.hpp>

namespace sluice::checks {
namespace {

std::vector<std::string> failures_in(const Flow& flow) {
  std::vector<std::string> labels;
  for (const Node& node : flow.nodes) {
    for (const Route& route : node.routes) {
      if (node.counts_as_failure(route)) labels.push_back(node.name + '.' + route.relationship);
    }
  }
  return labels;
}

}  // namespace

void check_ignored_failures(config::ConfigReader& reader, const config::FlattenedFlow& flattened, const Flow& flow) {
  SLUICE_ASSERT(flow.nodes.size() == flattened.nodes.size());
  for (std::size_t index = 0; index < flow.nodes.size(); ++index) {
    const auto& properties = flow.nodes[index].setup.spec().properties;
    const auto property = std::ranges::find_if(properties, &PropertySpec::names_failures);
    if (property == properties.end() || !flow.nodes[index].setup.given(property->name)) continue;
    const config::FlattenedFlow::Component& part = flattened.nodes[index];
    const config::ConfigReader::GroupGuard in_group(reader, *part.scope);
    const auto processor = Setup(flow.nodes[index].setup).create();
    if (!processor) continue;  // see Catalog::without_loading()
    const session::ProcessorProfile profile = session::profile_of(*processor);
    for (const std::string& name : profile.ignored_failures) {
      if (!relationships_named(flow, index, name).empty()) continue;
      const std::vector<std::string> known = failures_in(flow);
      reader.error(*part.json,
                   fmt::format("{}, property {}: the flow has no processor or relationship {}: {}", part.title(),
                               quote(property->name), quote(name), suggest(name, {known.begin(), known.end()})));
    }
  }
}

}  // namespace sluice::checks
