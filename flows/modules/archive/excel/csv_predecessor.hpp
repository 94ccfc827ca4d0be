#pragma once

// For the importer: NiFi 1's ConvertExcelToCSVProcessor, which made a CSV file of each sheet.

#include <sluice/flows/sdk/nifi_mapping.hpp>

namespace sluice::archive_module::excel {

/// It becomes a SplitExcel, a ConvertRecord and an UpdateAttribute.
NifiPredecessor csv_predecessor();

}  // namespace sluice::archive_module::excel
