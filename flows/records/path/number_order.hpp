#pragma once

// Compares numbers for RecordPath's conditions.

#include <compare>
#include <string_view>

namespace sluice::records {

/// Compares two spellings of numbers exactly, whatever their size. Unordered if either is no number.
std::partial_ordering compare_numbers(std::string_view one, std::string_view other);

}  // namespace sluice::records
