#pragma once

// The compiled form of a date pattern, which formatting and parsing share.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/time/calendar.hpp>
#include <sluice/flows/time/offset.hpp>
#include <sluice/flows/time/time_zone.hpp>

namespace sluice::time {

/// One step of a compiled DatePattern.
struct PatternItem {
  enum class Kind : std::uint8_t {
    literal,     ///< `text`
    number,      ///< `field`, in `least` to `most` digits
    short_year,  ///< `field`, in two digits from 2000
    fraction,    ///< of a second, in `most` digits
    name,        ///< `field`, in `length`
    offset,      ///< in `layout`, or `text` for zero if that is not empty
    gmt_offset,  ///< GMT, and then in `layout` unless it is zero
    zone,        ///< in `style`
    optional,    ///< opens a section
    end,         ///< closes it
  };

  bool has_digits() const { return kind == Kind::number || kind == Kind::short_year || kind == Kind::fraction; }

  Kind kind = Kind::literal;
  Field field = Field::year;
  std::size_t least = 1;
  std::size_t most = 19;
  bool marks_excess = false;  ///< a number with more than `least` digits has a `+`
  bool abuts = false;         ///< a number of fixed width in a run of numbers
  std::size_t reserved = 0;   ///< digits that it leaves to the numbers that follow at once
  std::size_t padding = 0;    ///< the width that spaces before it fill
  NameLength length = NameLength::brief;
  OffsetLayout layout = OffsetLayout::plain;
  TimeZone::NameStyle style = TimeZone::NameStyle::id;
  std::string text;
};

/// Throws Error if the pattern is not valid.
std::vector<PatternItem> compile_pattern(std::string_view pattern);

}  // namespace sluice::time
