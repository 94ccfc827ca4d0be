#pragma once

#include <string_view>

namespace sluice::api {

/// A file that is built into the program: openapi.json, or a file of the web UI. Empty if there is none of that name.
std::string_view asset(std::string_view name);

}  // namespace sluice::api
