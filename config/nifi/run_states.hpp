#pragma once

// Decides which parts of an imported flow are disabled: those that NiFi would not run.

#include <string>

#include <sluice/config/nifi/export.hpp>
#include <sluice/config/nifi/group_members.hpp>
#include <sluice/config/nifi/import_report.hpp>

namespace sluice::nifi {

/// Sets each Component::disabled. What NiFi had disabled stays so. If any processor was running, so do the processors
/// and ports that were stopped, and the services that were not enabled. If none was, the file does not tell what its
/// author meant to run: a flow definition keeps no states, and a flow is often stopped as a whole. Then all of those
/// run.
void apply_run_states(Export& flow);

/// Whether the processor or port is to be written as disabled. Warns of it, unless NiFi had it disabled too.
bool decide_disabled(const Member& member, const InvalidComponents& invalid, ImportReport& import_report);

/// For a relationship that is neither connected nor terminated. A flow file allows that for several kinds of failure,
/// but in NiFi it makes the processor invalid. The import allows it only for `failure`, `expired` and `wait`.
void note_loose_end(const Member& member, const std::string& relationship, const Spec* spec,
                    ImportReport& import_report);

}  // namespace sluice::nifi
