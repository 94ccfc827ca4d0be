#include <utility>

#include <malloc.h>

#include <sluice/tools/cli/idle_memory.hpp>
#include <sluice/tools/command/process_usage.hpp>

namespace sluice::cli {

void IdleMemory::release_if_idle() {
  constexpr Duration little_work = std::chrono::milliseconds(10);
  const Duration used = command::process_cpu_time();
  if (used - std::exchange(at_last_check_, used) > little_work || used - at_last_release_ <= little_work) return;
  malloc_trim(0);
  at_last_release_ = command::process_cpu_time();
}

}  // namespace sluice::cli
