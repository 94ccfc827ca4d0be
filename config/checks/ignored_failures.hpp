#pragma once

// Checks the properties that name other processors' failure relationships: see PropertySpec::names_failures.

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/config/flow/flattened_flow.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::checks {

/// Reports each name in such a property that is no processor or relationship in the flow. `flow` must be
/// free of errors.
void check_ignored_failures(config::ConfigReader& reader, const config::FlattenedFlow& flattened, const Flow& flow);

}  // namespace sluice::checks
