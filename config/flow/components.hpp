#pragma once

// Reads what processors and services have in common in a flow file: a `type` and its `properties`.

#include <functional>
#include <optional>
#include <string>

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/flows/sdk/catalog.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::config {

enum class ComponentRole { processor, service };

/// The one type that the file formats depend on: it implements a flow file's ports, and NiFi's files have an element
/// for it.
inline constexpr std::string_view funnel_type = "Funnel";

/// Reads `type` and `properties`, and checks them by calling `make` once. Nothing if the type is unknown. `what` names
/// the component in messages.
std::optional<Setup> read_component(ConfigReader& reader, const Json& json, const std::string& what, ComponentRole role,
                                    const Catalog& catalog, const SetupContext& context,
                                    const std::function<void(Setup&)>& make);

/// Whether the property keeps its value out of attributes, content and logs.
bool takes_secrets(const Spec& spec, std::string_view property, const Redactor& redactor);

/// Whether the property is a URL or a request's body, of which a secret may be a part.
bool may_hold_secret(const Spec& spec, std::string_view property);

}  // namespace sluice::config
