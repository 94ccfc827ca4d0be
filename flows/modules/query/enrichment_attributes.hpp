#pragma once

// The attributes by which JoinEnrichment finds the two flowfiles that ForkEnrichment has made of one.

#include <string_view>

#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::query_module {

inline constexpr AttributeKey enrichment_group_key{"enrichment.group.id"};
inline constexpr AttributeKey enrichment_role_key{"enrichment.role"};

inline constexpr std::string_view original_role = "ORIGINAL";
inline constexpr std::string_view enrichment_role = "ENRICHMENT";

}  // namespace sluice::query_module
