#pragma once

// Compares the flowfiles that a test produced with those that it expects.

#include <cstdint>
#include <string>
#include <vector>

#include <sluice/tools/flowtest/flow_test.hpp>

namespace sluice::flowtest {

/// The flowfiles that took one relationship in a test.
struct Observed {
  std::uint64_t count = 0;
  std::vector<FlowFile> flowfiles;  ///< the first of them: all that were expected, and a few more
  bool has_dead_letters = false;
  std::string reason;  ///< of the first failure
};

/// How the traffic on `route` differs from what was expected, a line each.
std::vector<std::string> compare(const std::string& route, const std::vector<Expectation>& expected,
                                 const Observed& traffic, bool unordered);

}  // namespace sluice::flowtest
