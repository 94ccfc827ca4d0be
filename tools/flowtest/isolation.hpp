#pragma once

// Keeps a flow test from changing anything real, except through what the test names as `live`.

#include <functional>
#include <string>
#include <vector>

#include <sluice/flows/sdk/test_directory.hpp>
#include <sluice/tools/flowtest/flow_test.hpp>

namespace sluice::flowtest {

struct Isolation {
  std::vector<std::string> refusals;  ///< why the test cannot run, a line each
  std::vector<std::string> notes;     ///< what was replaced, to show if the test fails
};

/// Confines the flow's services and processors to `directory`, or puts stubs in their place. `load_again` gives the
/// same flow with services of its own.
Isolation isolate(Flow& flow, const FlowTest& test, const TestDirectory& directory,
                  const std::function<Flow()>& load_again);

}  // namespace sluice::flowtest
