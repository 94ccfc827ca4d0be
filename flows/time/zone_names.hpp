#pragma once

// Recognizes the English names of time zones in a text that is being parsed.

#include <cstddef>
#include <optional>
#include <string_view>

namespace sluice::time {

/// A zone as a text names it, such as `CEST` or `Israel Standard Time`. As in Java, the name stands for a region in all
/// seasons.
struct NamedZone {
  std::string_view region;   ///< Europe/Paris
  bool is_standard = false;  ///< it names standard time, so of a time that comes twice it means the second
  std::size_t name_size = 0;
};

/// The zone with the longest English name that `text` starts with.
std::optional<NamedZone> zone_named_at(std::string_view text, bool ignores_case);

}  // namespace sluice::time
