#include <cstdio>
#include <cstdlib>

#include <unistd.h>

#include <sluice/flows/base/assert.hpp>

namespace sluice {

void assertion_failed(const char* condition, const char* file, int line) noexcept {
  dprintf(STDERR_FILENO, "sluice: %s:%d: assertion failed: %s. This is a bug in Sluice; what was committed is safe.\n",
          file, line, condition);
  std::abort();
}

}  // namespace sluice
