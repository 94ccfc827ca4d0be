#pragma once

// Checks and escapes names and text, for writing XML.

#include <string>
#include <string_view>

#include <sluice/flows/codecs/content_charset.hpp>

namespace sluice::formats::xml {

bool is_name(std::string_view name);

/// With `_` for each character that a name cannot have, and before one that it cannot begin with.
std::string to_name(std::string_view text);

/// Appends UTF-8 that reads back as the text, and that the character set can hold. Throws CoercionError for a character
/// that XML 1.0 has no way to write.
void append_text(std::string_view text, const codecs::ContentCharset& charset, std::string& out);

/// Whether the set has all the characters of the UTF-8.
bool can_hold(const codecs::ContentCharset& charset, std::string_view text);

}  // namespace sluice::formats::xml
