#pragma once

#include <sluice/config/nifi/export.hpp>

namespace sluice::nifi {

/// Sets each Component::disabled. What NiFi had disabled stays so. If any processor was running, so do the processors
/// and ports that were stopped, and the services that were not enabled. If none was, the file does not tell what its
/// author meant to run: a flow definition keeps no states, and a flow is often stopped as a whole. Then all of those
/// run.
void apply_run_states(Export& flow);

}  // namespace sluice::nifi
