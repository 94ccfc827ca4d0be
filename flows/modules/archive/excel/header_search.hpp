#pragma once

// Tells a sheet's header from a title above it.

#include <cstddef>
#include <span>

#include <sluice/flows/modules/archive/excel/sheet_reader.hpp>

namespace sluice::archive_module::excel {

/// How many rows the search needs, if the sheet has them.
inline constexpr std::size_t header_search_rows = 30;

/// The index of the header among the first rows of a sheet, of which there is at least one. Throws Error if two rows
/// could each be the header.
std::size_t find_header(std::span<const SheetRow> rows);

}  // namespace sluice::archive_module::excel
