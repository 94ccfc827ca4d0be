#pragma once

// Finds a spec's property by name. A flow file may use the names of NiFi's newest release too: see
// NifiMapping::new_keys.

#include <string>
#include <string_view>
#include <utility>

#include <sluice/flows/sdk/spec.hpp>

namespace sluice::config {

/// Null if the spec has no property of that name.
const PropertySpec* find_property(const Spec& spec, std::string_view name);

/// The property that a name of NiFi's newest release stands for, or null.
const PropertySpec* find_by_new_key(const Spec& spec, std::string_view key);

/// The spec's spelling of a property's value, by NifiMapping::values.
std::string current_value(const Spec& spec, std::string_view property, std::string value);

/// The spec's name and value for a property that has the name of NiFi's newest release. Others come back as they are.
std::pair<std::string, std::string> from_newest_name(const Spec& spec, const std::string& name, std::string value);

}  // namespace sluice::config
