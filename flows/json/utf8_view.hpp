#pragma once

// Lets the JSON reader treat UTF-16 and UTF-32 content as UTF-8.

#include <optional>
#include <stop_token>
#include <string_view>

#include <sluice/flows/model/content.hpp>

namespace sluice::json {

/// Whether JSON that begins with these bytes is in UTF-16 or UTF-32.
bool is_wide(std::string_view start);

/// For JSON in UTF-16 or UTF-32, the same text in UTF-8; else nothing. `start` is at least the content's first four
/// bytes, which tell the encoding (RFC 4627, section 3). The result is converted as it is read, and is stored nowhere,
/// so no part of it may become a flowfile's content. Throws ParseError for bytes that are not in that encoding.
std::optional<Content> utf8_view(const Content& content, std::string_view start, const std::stop_token& stop);

}  // namespace sluice::json
