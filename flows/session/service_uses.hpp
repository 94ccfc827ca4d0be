#pragma once

// Which services a processor or a service uses. Its definition (Node::definition, FlowService::definition) has a
// reference to each, so that a reload restarts it when one of them is replaced.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/session/flow.hpp>

namespace sluice::session {

/// What stands for the service in a definition.
std::string service_reference(const Service* service);

/// Whether one of the definition's own properties names the service.
bool refers_to(std::string_view definition, const Service& service);

/// The names of the services that a definition uses, directly or through others. Each comes after those that it uses.
std::vector<std::string> services_used_by(std::string_view definition, const Flow& flow);

/// The names of all the flow's services, each after those that it uses.
std::vector<std::string> services_in_start_order(const Flow& flow);

}  // namespace sluice::session
