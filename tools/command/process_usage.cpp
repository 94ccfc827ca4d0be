#include <ctime>
#include <filesystem>
#include <fstream>

#include <sluice/tools/command/process_usage.hpp>

namespace sluice::command {

Duration process_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

ProcessUsage ProcessUsage::read() {
  ProcessUsage use;
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    const auto number = [&] { return std::stoull(line.substr(line.find(':') + 1)); };
    if (line.starts_with("VmRSS:")) use.resident_bytes = kibibytes(number()).bytes;
    if (line.starts_with("RssAnon:")) use.anonymous_bytes = kibibytes(number()).bytes;
    if (line.starts_with("Threads:")) use.threads = number();
  }
  std::error_code ignored;
  use.open_files = std::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored), {});
  use.cpu = process_cpu_time();
  return use;
}

}  // namespace sluice::command
