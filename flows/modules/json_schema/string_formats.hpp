#pragma once

// The values of the keyword `format`.

#include <functional>
#include <string_view>

namespace sluice::json_schema_module {

/// Null for a name that no draft defines. Throws Error for one that is defined, and is not checked here.
std::function<bool(std::string_view)> format_test(std::string_view name);

}  // namespace sluice::json_schema_module
