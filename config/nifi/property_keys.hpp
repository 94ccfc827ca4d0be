#pragma once

// Converts the properties of one imported component to the names and values of its spec, by Spec::nifi.

#include <string>
#include <utility>
#include <vector>

#include <sluice/config/nifi/export.hpp>
#include <sluice/config/nifi/import_report.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice::nifi {

/// Whether the value is the same as `standard`, however it is spelled.
bool is_same_value(PropertyType type, const std::string& value, std::string_view standard);

bool is_default(const PropertySpec& rules, const std::string& value);

/// The component's properties under the spec's names and with its values, less those that have no effect. One that
/// Sluice cannot honour is reported as an error of `title`, and left out. A secret that the export must have left out
/// comes with `is_secret` and no value; no other property lacks one.
std::vector<Property> current_properties(const Component& component, const Spec& spec, const std::string& title,
                                         ImportReport& import_report);

}  // namespace sluice::nifi
