#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sluice/actors/engine/engine.hpp>
#include <sluice/config/json/json.hpp>
#include <sluice/tools/command/exit_code.hpp>

namespace sluice::cli {

/// What `sluice run` prints at its end, and the exit code that follows from it.
struct RunSummary {
  struct Reason {
    std::string processor;
    std::string text;
    std::uint64_t count = 0;
  };

  /// Counts dead letters under their reason, for the first few reasons.
  void observe(const Passage& passage);

  command::ExitCode exit_code() const;
  std::string text() const;
  Json json() const;

  std::string flow;
  bool once = false;
  bool interrupted = false;
  TimePoint process_start;
  Duration elapsed{};
  Statistics statistics;
  std::optional<std::string> failure;
  std::vector<Reason> reasons;
  std::vector<Trouble> troubles;  ///< unresolved at the end, other than outages
};

}  // namespace sluice::cli
