#pragma once

// The flow's `settings.workers`: how the processes that run users' own code are started, and which types they bring.

#include <map>
#include <string>
#include <vector>

#include <sluice/flows/base/units.hpp>

namespace sluice {

struct WorkerSettings {
  /// The programs. If one is empty, it is looked for.
  std::string java;
  std::string python;
  std::vector<std::string> java_options;

  /// What one worker may use.
  ByteSize memory = gibibytes(1);
  /// How long users' code may go without progress.
  Duration timeout = std::chrono::minutes(5);
  /// Variables that a worker gets, besides the few of the engine's that hold no secret.
  std::map<std::string, std::string> environment;

  /// Files and directories with types of processor and service.
  std::vector<std::string> nars;
  std::vector<std::string> python_processors;

  /// A text that differs if the settings do.
  std::string fingerprint() const;

  bool operator==(const WorkerSettings&) const = default;
};

}  // namespace sluice
