#pragma once

#include <cstdint>

#include <sluice/flows/base/units.hpp>

namespace sluice::command {

/// Of all its threads so far.
Duration process_cpu_time();

/// What this process takes of the machine.
struct ProcessUsage {
  static ProcessUsage read();

  std::uint64_t resident_bytes = 0;   ///< with the pages of files that the kernel may drop
  std::uint64_t anonymous_bytes = 0;  ///< without them
  std::uint64_t threads = 0;
  std::uint64_t open_files = 0;
  Duration cpu{};
};

}  // namespace sluice::command
