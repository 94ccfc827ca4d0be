#pragma once

// Converts dates and instants to and from text where an expression gives no pattern.

#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/expression/value.hpp>

// Dates and instants as text, where no pattern is given.
namespace sluice::expression {

/// A date as `Thu Feb 29 13:05:09 UTC 2024` in the host's zone, and an instant as `2024-02-29T13:05:09.123Z`.
std::string date_text(Value moment);

/// Reads what moment_text() makes of a date, or `2024/02/29 13:05:09.123` in the host's zone.
std::optional<time::Instant> parse_date(std::string_view text);

/// Reads ISO 8601 with an offset, or RFC 1123.
std::optional<time::Instant> parse_instant(std::string_view text);

/// Whether parse_instant() reads the text without having to move its day.
bool is_valid_instant(std::string_view text);

}  // namespace sluice::expression
