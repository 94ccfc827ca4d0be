#pragma once

// String operations that behave as Java's do, on UTF-8. Lengths and positions count UTF-16 units, and malformed bytes
// are left as they are.

#include <cstddef>
#include <string_view>

#include <sluice/flows/expression/scratch.hpp>
#include <sluice/flows/expression/value.hpp>

// Java's view of text, over UTF-8. Lengths and positions count UTF-16 units, and malformed bytes pass through.
namespace sluice::expression {

/// The units from `begin` up to `end`, or to the end of the text. Half of a surrogate pair becomes `?`.
Value utf16_slice(std::string_view text, std::size_t begin, std::size_t end, Scratch& scratch);

Value upper_case(std::string_view text, Scratch& scratch);
Value lower_case(std::string_view text, Scratch& scratch);

/// Character by character, as Java's equalsIgnoreCase(): `ß` is not `SS`.
bool unicode_equals_ignoring_case(std::string_view a, std::string_view b);

}  // namespace sluice::expression
