#pragma once

// Temporary files on the content's disk, for work that does not fit in memory, such as a large sort.

#include <cstdint>
#include <memory>

#include <sluice/flows/os/file_system.hpp>

namespace sluice {

/// The engine's ContentWriter is one too: use `dynamic_cast`. Call it only when the writer may be called. What it
/// returns may be used on any thread, and in later runs.
class ScratchSpace {
 public:
  virtual ~ScratchSpace() = default;

  /// An empty file with no name, which is gone when it is closed or the process ends. Throws Outage.
  virtual std::unique_ptr<File> open_scratch() = 0;

  /// Call it before such files grow. The bytes count as live content for as long as the result lives. Throws NoRoom if
  /// content of that size would be refused.
  virtual std::shared_ptr<const void> reserve_scratch(std::uint64_t bytes) = 0;
};

}  // namespace sluice
