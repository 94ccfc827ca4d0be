#pragma once

#include <sluice/flows/base/units.hpp>

namespace sluice::cli {

/// Gives the memory that a burst of work has freed back to the system, once the process is idle again.
class IdleMemory {
 public:
  /// Call it about once a second.
  void release_if_idle();

 private:
  Duration at_last_check_{};  ///< both are CPU time
  Duration at_last_release_{};
};

}  // namespace sluice::cli
