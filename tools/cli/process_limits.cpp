#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

#include <malloc.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sluice/flows/base/units.hpp>
#include <sluice/tools/cli/process_limits.hpp>

namespace sluice::cli {

void fit_address_space() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  if (limit.rlim_cur == RLIM_INFINITY) return;

  // Each arena but the first takes 64 MB, used or not.
  const std::uint64_t arenas = std::clamp<std::uint64_t>(limit.rlim_cur / gibibytes(1).bytes, 1, 64);
  mallopt(M_ARENA_MAX, static_cast<int>(arenas));  // NOLINT(concurrency-mt-unsafe): there is one thread

  pthread_attr_t defaults;
  if (pthread_getattr_default_np(&defaults) != 0) return;
  std::size_t stack_bytes = 0;
  pthread_attr_getstacksize(&defaults, &stack_bytes);
  const std::uint64_t affordable = std::max(mebibytes(2).bytes, mebibytes(limit.rlim_cur / mebibytes(256).bytes).bytes);
  pthread_attr_setstacksize(&defaults, std::min<std::uint64_t>(stack_bytes, affordable));
  pthread_setattr_default_np(&defaults);
  pthread_attr_destroy(&defaults);
}

void keep_freed_buffers() {
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread
  mallopt(M_MMAP_THRESHOLD, static_cast<int>(mebibytes(4).bytes));
  mallopt(M_TRIM_THRESHOLD, static_cast<int>(mebibytes(8).bytes));
  // NOLINTEND(concurrency-mt-unsafe)
}

std::optional<int> continue_in_child() {
  std::fflush(nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    return std::nullopt;
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace sluice::cli
