#pragma once

#include <sluice/flows/flow.hpp>
#include <sluice/flows/stubbable_sink.hpp>

namespace sluice {

/// If the node is a sink, replaces its processor by a stub that changes nothing outside `directory`, and returns true.
bool replace_by_stub(Node& node, const TestDirectory& directory);

}  // namespace sluice
