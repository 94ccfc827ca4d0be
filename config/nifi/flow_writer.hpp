#pragma once

// Converts a whole NiFi export to a flow file's JSON: its groups, processors, ports and connections.

#include <sluice/config/checks/checked_flow.hpp>
#include <sluice/config/nifi/export.hpp>
#include <sluice/config/nifi/import_report.hpp>
#include <sluice/config/nifi/parameter_translator.hpp>

namespace sluice::nifi {

/// The importer writes a flow and checks it, again and again until the check shows nothing new. This is what the checks
/// have shown so far.
struct DraftResults {
  /// NiFi remembers relationships that a processor no longer has. They are left out for these processors.
  RelationshipsByName relationships;
  /// These processors are written as disabled.
  InvalidComponents invalid;
  /// False in a test, where every relationship may lead nowhere.
  bool reports_loose_ends = true;
};

/// The flow file for an export. Each value has the location of what it came from.
Json write_flow(const Export& flow, const Catalog& catalog, Secrets secrets, const DraftResults& known,
                ImportReport& import_report);

}  // namespace sluice::nifi
