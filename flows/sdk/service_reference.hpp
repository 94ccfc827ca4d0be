#pragma once

// For a type whose dynamic properties are read by users' own code, which alone knows which of them name a service.

#include <sluice/flows/sdk/spec.hpp>

namespace sluice {

/// PropertySpec::service of such text properties. The importer then carries over each service that one of them names,
/// and each property that the code declared in NiFi.
inline constexpr auto any_service = "any service";

inline bool is_read_by_users_code(const PropertySpec& rules) { return rules.service == any_service; }

}  // namespace sluice
