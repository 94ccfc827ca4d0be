#pragma once

// A spreadsheet stores a date or a time as a number of days. Only the cell's number format says that it is one.

#include <cstdint>
#include <optional>
#include <string_view>

#include <sluice/flows/sdk/record_values.hpp>

namespace sluice::archive_module::excel {

/// What a number format shows. A `duration` counts hours past 24, as `[h]:mm` does.
enum class FormatKind : std::uint8_t { number, date, time, timestamp, duration };

/// For a code such as `dd/mm/yyyy`.
FormatKind kind_of_format(std::string_view code);

/// For a format that files name by its id alone.
FormatKind kind_of_built_in_format(std::int64_t id);

/// The value of a numeric cell, or nothing if its text is no number.
std::optional<records::Value> number_value(std::string_view text, FormatKind format, bool counts_from_1904,
                                           records::Arena& arena);

}  // namespace sluice::archive_module::excel
