#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sluice/tools/inspect/request.hpp>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace sluice::inspect {

/// Declares `status`, `queue`, `signals`, `dead-letters`, `provenance`, `counters`, `check` and `graph`. Parsing writes
/// to it.
class CommandLine {
 public:
  explicit CommandLine(CLI::App& app);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;

  /// After parsing. Nothing if the command is none of these.
  std::optional<command::ExitCode> run() const;

 private:
  CLI::App& add(CLI::App& parent, const std::string& name, const std::string& help, Command command);
  void add_limit(CLI::App& command, const std::string& help);
  void add_selection(CLI::App& command);
  void add_letter_filter(CLI::App& command);
  void add_queue(CLI::App& app);
  void add_signals(CLI::App& app);
  void add_dead_letters(CLI::App& app);
  void add_provenance(CLI::App& app);

  Request request_;
  std::vector<std::pair<const CLI::App*, Command>> commands_;  ///< each after its parent
};

}  // namespace sluice::inspect
