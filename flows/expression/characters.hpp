#pragma once

#include <cstddef>
#include <string_view>

#include <sluice/flows/expression/scratch.hpp>
#include <sluice/flows/expression/value.hpp>

// Java's view of text, over UTF-8. Lengths and positions count UTF-16 units, and malformed bytes pass through.
namespace sluice::expression {

std::size_t utf16_length(std::string_view text);

/// The units from `begin` up to `end`, or to the end of the text. Half of a surrogate pair becomes `?`.
Value utf16_slice(std::string_view text, std::size_t begin, std::size_t end, Scratch& scratch);

/// The first character's bytes. `text` is not empty.
std::string_view first_character(std::string_view text);

Value upper_case(std::string_view text, Scratch& scratch);
Value lower_case(std::string_view text, Scratch& scratch);

/// Character by character, as Java's equalsIgnoreCase(): `ß` is not `SS`.
bool unicode_equals_ignoring_case(std::string_view a, std::string_view b);

/// As `text.find(part, from)`, but in linear time.
std::size_t find_bytes(std::string_view text, std::string_view part, std::size_t from = 0);

}  // namespace sluice::expression
