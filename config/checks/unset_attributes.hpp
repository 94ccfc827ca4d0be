#pragma once

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/config/flow/flattened_flow.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice {

/// Warns of each attribute that an expression needs and nothing in the flow can set. Where in doubt, it says nothing.
/// `flow` must be free of errors.
void warn_of_unset_attributes(ConfigReader& reader, const FlattenedFlow& outline, const Flow& flow);

}  // namespace sluice
