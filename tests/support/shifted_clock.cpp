// Preloaded into the command. Its time of day is behind by as many seconds as the file CLOCK_SHIFT_FILE has bytes.

#include <cstdlib>
#include <ctime>

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const char* const path = std::getenv("CLOCK_SHIFT_FILE");  // NOLINT(concurrency-mt-unsafe)
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  struct stat status{};
  if (clock == CLOCK_REALTIME && path != nullptr && stat(path, &status) == 0) time->tv_sec -= status.st_size;
  return result;
}
