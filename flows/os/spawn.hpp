#pragma once

// Starts other programs.

#include <array>
#include <chrono>
#include <map>
#include <string>
#include <vector>

#include <sys/types.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/os/descriptor.hpp>

namespace sluice::os {

struct Program {
  std::vector<std::string> arguments;            ///< the program first; one without a slash is looked for on the PATH
  std::string directory;                         ///< empty for this process's own
  std::map<std::string, std::string> variables;  ///< its whole environment
};

/// The program could not be started, whatever its arguments.
class LaunchError : public Error {
 public:
  using Error::Error;
};

/// This process's environment.
std::map<std::string, std::string> own_variables();

/// Starts the program with no shell, in a session of its own, and with `streams` as its only descriptors: its standard
/// input, output and error. The caller must reap it. Throws Error, or Outage if the machine can start no program now.
pid_t spawn(const Program& program, const std::array<int, 3>& streams);

/// Throws Outage.
void open_pipe(Descriptor& reading, Descriptor& writing);

/// A descriptor that becomes readable when the child has ended. Throws Outage.
Descriptor watch_exit(pid_t child);

/// A timeout for poll(2). The latest possible deadline gives none.
int millis_until(std::chrono::steady_clock::time_point deadline);

}  // namespace sluice::os
