#include <atomic>
#include <utility>

#include <sys/resource.h>

#include <sluice/flows/os/descriptor_limit.hpp>

namespace sluice::os {

std::size_t descriptor_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

std::shared_ptr<File> keep_open_if_allowed(std::shared_ptr<File> file) {
  static std::atomic<std::size_t> kept_open = 0;
  if (++kept_open > descriptor_limit() / 4) {
    --kept_open;
    return nullptr;
  }
  File* const kept = file.get();
  return {kept, [owner = std::move(file)](File*) mutable {
            owner.reset();
            --kept_open;
          }};
}

}  // namespace sluice::os
