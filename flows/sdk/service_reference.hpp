#pragma once

// The kinds of service that users' own code asks for.

#include <string_view>

#include <sluice/flows/sdk/spec.hpp>

namespace sluice {

/// PropertySpec::service of dynamic text properties of which only the code knows whether they name a service. The
/// importer then carries over each service that one of them names, and each property that the code declared in NiFi.
inline constexpr auto any_service = "any service";

inline bool is_read_by_users_code(const PropertySpec& rules) { return rules.service == any_service; }

/// Whether a kind of service is the name of a Java interface, which only a service from a NAR or a jar can provide.
inline bool is_java_interface(std::string_view kind) { return kind.find('.') != std::string_view::npos; }

}  // namespace sluice
