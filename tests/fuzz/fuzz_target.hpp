// libFuzzer's entry points, for a target that defines seeds() and run(). Include it once, in that target's file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/error.hpp>

#include "tests/fuzz/fuzz_input.hpp"

namespace sluice::fuzzing {

/// Inputs to start from, which get past the magic numbers and checksums.
std::vector<std::string> seeds();

/// Tries one input. Throwing Error is the right way to refuse it; any other exception is a finding.
void run(std::string_view input);

}  // namespace sluice::fuzzing

// NOLINTBEGIN(readability-identifier-naming, misc-definitions-in-headers): libFuzzer looks for these names
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  return sluice::fuzzing::write_seeds(argc, argv, sluice::fuzzing::seeds());
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    sluice::fuzzing::run(sluice::fuzzing::text_of(data, size));
  } catch (const sluice::Error&) {
    return 0;
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming, misc-definitions-in-headers)
