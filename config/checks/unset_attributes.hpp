#pragma once

// Finds misspelled attribute names in a flow's expressions.

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/config/flow/flattened_flow.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::checks {

/// Warns of each attribute that an expression needs and nothing in the flow can set. Where in doubt, it says nothing.
/// `flow` must be free of errors.
void warn_of_unset_attributes(config::ConfigReader& reader, const config::FlattenedFlow& flattened, const Flow& flow);

}  // namespace sluice::checks
