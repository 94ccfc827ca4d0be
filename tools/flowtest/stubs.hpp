#pragma once

// Keeps the sinks in a flow test from changing anything real.

#include <sluice/flows/sdk/stubbable_sink.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::flowtest {

/// If the node is a sink, replaces its processor by a stub that changes nothing outside `directory`, and returns true.
bool replace_by_stub(Node& node, const TestDirectory& directory);

}  // namespace sluice::flowtest
