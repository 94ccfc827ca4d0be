#pragma once

// The two ways in which a flow test keeps a processor from changing anything real.

#include <sluice/flows/sdk/stubbable_sink.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::flowtest {

/// Has Processor::confine_to() called on each processor that is made for the node.
void confine_each_instance(Node& node, const TestDirectory& directory);

/// Replaces the node's processor, which takes input, by a stub that changes nothing outside `directory`.
void replace_by_stub(Node& node, const TestDirectory& directory);

}  // namespace sluice::flowtest
