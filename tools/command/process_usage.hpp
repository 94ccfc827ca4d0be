#pragma once

// The memory, threads, files and CPU time that this process uses.

#include <cstdint>

#include <sluice/flows/base/units.hpp>

namespace sluice::command {

/// The CPU time of all threads so far.
Duration process_cpu_time();

/// A snapshot, read from /proc.
struct ProcessUsage {
  static ProcessUsage read();

  std::uint64_t resident_bytes = 0;   ///< with the pages of files that the kernel may drop
  std::uint64_t anonymous_bytes = 0;  ///< without them
  std::uint64_t threads = 0;
  std::uint64_t open_files = 0;
  Duration cpu{};
};

}  // namespace sluice::command
