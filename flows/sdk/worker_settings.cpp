#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sluice/flows/sdk/worker_settings.hpp>

namespace sluice {

std::string WorkerSettings::fingerprint() const {
  return fmt::format("{:?} {:?} {} {} {} {} {} {}", java, python, java_options, memory.bytes, timeout.count(),
                     environment, nars, python_processors);
}

}  // namespace sluice
