#include <algorithm>

#include <fmt/format.h>

#include <sluice/flows/session/service_uses.hpp>

namespace sluice::session {
namespace {

/// Adds the service after those that it uses. A checked flow has no cycle of services.
void add_with_used(const std::string& name, const Flow& flow, std::vector<std::string>& names) {
  if (std::ranges::find(names, name) != names.end()) return;
  const std::string& definition = flow.services.at(name).definition;
  for (const auto& [other, service] : flow.services) {
    if (refers_to(definition, *service.instance)) add_with_used(other, flow, names);
  }
  names.push_back(name);
}

}  // namespace

std::string service_reference(const Service* service) { return fmt::format("@{};", fmt::ptr(service)); }

bool refers_to(std::string_view definition, const Service& service) {
  return definition.find(service_reference(&service)) != std::string_view::npos;
}

std::vector<std::string> services_used_by(std::string_view definition, const Flow& flow) {
  std::vector<std::string> names;
  for (const auto& [name, service] : flow.services) {
    if (refers_to(definition, *service.instance)) add_with_used(name, flow, names);
  }
  return names;
}

std::vector<std::string> services_in_start_order(const Flow& flow) {
  std::vector<std::string> names;
  for (const auto& entry : flow.services) add_with_used(entry.first, flow, names);
  return names;
}

}  // namespace sluice::session
