#pragma once

// What the reader and the writer agree on, beyond Parquet's own rules.

#include <cstddef>
#include <string>

namespace sluice::parquet_module {

/// How deep a schema may nest. A list or a map takes two levels, and DuckDB counts levels in one byte.
inline constexpr std::size_t max_levels = 120;

/// As in NiFi, a choice of types is a group with the fields `member0`, `member1` and so on, of which one is set.
inline std::string union_member_name(std::size_t index) { return "member" + std::to_string(index); }

/// A footer with this key says that every group with just those fields is a choice, and not a record.
inline constexpr auto unions_key = "sluice.unions";

}  // namespace sluice::parquet_module
