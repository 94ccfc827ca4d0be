#pragma once

// Replaces the types that NiFi has removed, such as GetHTTP, by those whose specs list them in
// NifiMapping::predecessors.

#include <sluice/config/nifi/export.hpp>
#include <sluice/config/nifi/import_report.hpp>

namespace sluice::nifi {

/// Where the successor alone would give another result, a second processor follows it. A relationship that NiFi has
/// added since the export's release gets the connections of the one that it was split from.
void replace_removed_types(Export& flow, const Catalog& catalog, ImportReport& import_report);

}  // namespace sluice::nifi
