#pragma once

#include <sluice/config/nifi/export.hpp>
#include <sluice/config/nifi/import_report.hpp>

namespace sluice::nifi {

/// Puts present types in the place of those that NiFi has dropped or renamed. Where one alone would give another
/// result, a second processor follows it. Relationships that NiFi has added since lead where those flowfiles went
/// before.
void replace_removed_types(Export& flow, ImportReport& findings);

}  // namespace sluice::nifi
