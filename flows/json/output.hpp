#pragma once

// Turns a JSON tree into text.

#include <string>
#include <string_view>

#include <sluice/flows/json/json_writer.hpp>
#include <sluice/flows/json/value.hpp>

namespace sluice::json {

void write(const Value& value, JsonWriter& writer);

/// The value as JSON text.
std::string serialize(const Value& value, JsonLayout layout = JsonLayout::compact);

/// Returns JSON text, or a piece of it, with each non-ASCII character escaped as in `\u00E9` and, if asked, each `/` as
/// `\/`.
std::string escape_to_ascii(std::string_view text, bool escapes_slashes = false);

}  // namespace sluice::json
