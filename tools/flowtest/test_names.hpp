#pragma once

// Checks the names in a flow test against its flow.

#include <string>
#include <vector>

#include <sluice/tools/flowtest/flow_test.hpp>

namespace sluice::flowtest {

/// The names that the flow lacks, or that stand for the wrong kind of thing, a line each.
std::vector<std::string> wrong_names(const FlowTest& test, const Flow& flow);

}  // namespace sluice::flowtest
