#pragma once

// The versions of JSON Schema, and the property that chooses one.

#include <cstdint>
#include <string_view>

#include <sluice/flows/sdk/setup.hpp>

namespace sluice::json_schema_module {

enum class Draft : std::uint8_t { v4, v6, v7, v2019, v2020 };

inline constexpr auto draft_property = "JSON Schema Version";

PropertySpec draft_property_rules();
Draft draft_of(const Setup& setup);

/// The draft that a value of `$schema` names. Throws Error if it is none.
Draft draft_named(std::string_view uri);

std::string_view name_of(Draft draft);

}  // namespace sluice::json_schema_module
