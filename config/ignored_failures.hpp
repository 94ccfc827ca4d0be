#pragma once

#include <sluice/config/json_reader.hpp>
#include <sluice/config/outline.hpp>
#include <sluice/flows/flow.hpp>

namespace sluice {

/// Reports each name in an AwaitDescendants' `Ignored Failures` that stands for nothing in the flow. `flow` must be
/// free of errors.
void check_ignored_failures(JsonReader& reader, const Outline& outline, const Flow& flow);

}  // namespace sluice
