#pragma once

// The manual page and the shells' completion are written from the command's own options, so they cannot go stale.

#include <string>
#include <vector>

namespace sluice::command {

/// A command, as plain values.
struct Usage {
  struct Option {
    std::vector<std::string> names;  ///< with their dashes; for an argument, its one name
    std::string help;
    std::string value;  ///< what its value is called; empty for a flag
    std::vector<std::string> choices;
    bool is_required = false;
    bool is_list = false;
  };

  /// Calls `visit` for this command and each below it, parents first.
  void for_each(const auto& visit) const {
    visit(*this);
    for (const Usage& command : commands) command.for_each(visit);
  }

  std::string name;
  std::string path;  ///< such as `sluice queue list`
  std::string help;
  std::vector<Option> arguments;
  std::vector<Option> options;
  std::vector<Usage> commands;
};

}  // namespace sluice::command
