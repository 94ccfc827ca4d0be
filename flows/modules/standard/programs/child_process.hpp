#pragma once

// Runs a program for ExecuteProcess and ExecuteStreamCommand, and exchanges data with it through pipes.

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/programs.hpp>

namespace sluice::standard_module {

struct LaunchOptions {
  std::vector<std::string> arguments;            ///< the program first; one without a slash is looked for on the PATH
  std::string directory;                         ///< empty for the engine's own
  std::map<std::string, std::string> variables;  ///< over those of the engine
  bool merges_errors = false;                    ///< its standard error goes to its standard output
};

using os::LaunchError;

/// The warning for ChildProcess::has_left_output_open().
std::string output_left_open(const LaunchOptions& launch);

/// A running program, started with no shell, with three pipes as its only descriptors and in a session of its own.
/// If it still runs when the object goes, it is ended with its process group: by SIGTERM, and a second later by
/// SIGKILL.
class ChildProcess {
 public:
  using Deadline = std::chrono::steady_clock::time_point;
  using Receive = std::function<void(std::string_view)>;

  /// `input` is for its standard input. Throws Error, or Outage if the machine can start no program just now.
  ChildProcess(const LaunchOptions& launch, Content input);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// Feeds and drains its pipes, all at once so that neither side waits for the other, until it has exited, the
  /// deadline has come or a stop is asked for. In the first case returns its exit code, or 128 and its signal's number.
  /// What its children print after its exit counts too, until they close the pipe or have been silent for a second.
  std::optional<int> exchange(const Receive& output, const Receive& errors, const std::stop_token& stop,
                              Deadline deadline = Deadline::max());

  /// After the exit: whether one of its children still had its output open, and so might have printed more.
  bool has_left_output_open() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sluice::standard_module
