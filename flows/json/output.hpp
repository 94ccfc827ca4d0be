#pragma once

#include <string>
#include <string_view>

#include <sluice/flows/json/json_writer.hpp>
#include <sluice/flows/json/value.hpp>

namespace sluice::json {

void write(const Value& value, JsonWriter& writer);

/// As JSON.
std::string serialize(const Value& value, JsonLayout layout = JsonLayout::compact);

/// The same JSON, or piece of it, with each character beyond ASCII as `\u00E9`, and if asked each `/` as `\/`.
std::string escape_to_ascii(std::string_view text, bool escapes_slashes = false);

}  // namespace sluice::json
