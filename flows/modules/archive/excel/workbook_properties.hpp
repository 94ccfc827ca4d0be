#pragma once

// The properties that ExcelReader and SplitExcel share.

#include <vector>

#include <sluice/flows/sdk/setup.hpp>

namespace sluice::archive_module::excel {

inline constexpr auto required_sheets = "Required Sheets";

std::vector<PropertySpec> workbook_properties();

/// Refuses the kinds of workbook that NiFi reads and Sluice does not.
void check_workbook_properties(Setup& setup);

}  // namespace sluice::archive_module::excel
