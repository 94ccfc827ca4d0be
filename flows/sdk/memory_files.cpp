#include <cerrno>
#include <system_error>

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/memory_files.hpp>

namespace sluice {

std::string MemoryFiles::add(std::string_view content) {
  const int file = files_.emplace_back(memfd_create("key", MFD_CLOEXEC)).number();
  if (file < 0 || fchmod(file, S_IRUSR) != 0 || write(file, content.data(), content.size()) != std::ssize(content)) {
    throw Error("cannot keep a key or certificate in memory: {}", std::generic_category().message(errno));
  }
  std::string path = fmt::format("/proc/self/fd/{}", file);
  // With sslmode=require, libpq would take a file that it cannot find as a wish to check nothing.
  if (access(path.c_str(), R_OK) != 0) {
    throw Error("cannot pass a key or certificate through {}: {}; /proc must be mounted", path,
                std::generic_category().message(errno));
  }
  return path;
}

}  // namespace sluice
