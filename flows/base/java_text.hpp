#pragma once

// Measures, searches and prints text as Java does, so that expressions, JSONPath and Jolt give NiFi's results. The text
// is UTF-8, and each malformed sequence counts as one character.

#include <cstddef>
#include <string>
#include <string_view>

namespace sluice {

/// What Java's String.length() would return: a character beyond U+FFFF counts twice.
std::size_t utf16_length(std::string_view text);

/// The first character's bytes. `text` is not empty.
std::string_view first_character(std::string_view text);

/// As `text.find(part, from)`, but in linear time.
std::size_t find_bytes(std::string_view text, std::string_view part, std::size_t from = 0);

/// What Java's Double.toString() would return: `2.0`, `1.0E21`, `NaN`, `-Infinity`.
std::string java_double_text(double number);

}  // namespace sluice
