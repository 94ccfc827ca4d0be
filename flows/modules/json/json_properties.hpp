#pragma once

// Properties that several of the JSON processors have.

#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice::json_module {

PropertySpec max_string_property();
ByteSize max_string_of(const Setup& setup);

PropertySpec null_text_property();
std::string null_text_of(const Setup& setup);

/// Nothing if the property is refused.
std::optional<json::Path> json_path_of(Setup& setup, std::string_view property);

}  // namespace sluice::json_module
