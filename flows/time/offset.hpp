#pragma once

// Formats and parses an offset from UTC, such as `+01:00`.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::time {

/// How an offset from UTC is written. The numbers are the counts of the letter `X` in a pattern.
enum class OffsetLayout : std::uint8_t {
  hours = 1,           ///< +01, +0130
  plain = 2,           ///< +0100
  colon = 3,           ///< +01:00
  plain_seconds = 4,   ///< +0100, +013015
  colon_seconds = 5,   ///< +01:00, +01:30:15
  unpadded_hours = 6,  ///< +1, +1:30
};

void append_offset(std::int32_t seconds, OffsetLayout layout, std::string& out);

/// Reads an offset of any layout from the start of `text`, and removes it.
std::optional<std::int32_t> take_offset(std::string_view& text);

}  // namespace sluice::time
