#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sluice/flows/sdk/worker_settings.hpp>

namespace sluice {

/// It leaves out the files with types, since a component depends only on those that it is loaded from.
std::string WorkerSettings::fingerprint() const {
  return fmt::format("{:?} {:?} {} {} {} {}", java, python, java_options, memory.bytes, timeout.count(), environment);
}

}  // namespace sluice
