#pragma once

// Options that several subcommands have. CLI11 is slow to compile: include this only where options are declared.

#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <sluice/tools/command/assignment.hpp>
#include <sluice/tools/command/catalog.hpp>
#include <sluice/tools/command/commands.hpp>

namespace sluice::command {

inline void add_assignments(CLI::App& command, const std::string& option, Parameters& values, const std::string& help) {
  const auto assign_all = [&values, option](const std::vector<std::string>& assignments) {
    try {
      for (const std::string& assignment : assignments) assign(values, assignment);
    } catch (const Error& error) {
      throw CLI::ValidationError(option, error.what());
    }
    return true;
  };
  command.add_option(option, assign_all, help)->type_name("NAME=VALUE")->take_all();
}

/// An empty path is most often a shell variable that was never set.
inline void add_path(CLI::App& command, const std::string& option, const std::string& kind, std::string& path,
                     const std::string& help) {
  command.add_option(option, path, help)->type_name(kind)->check([](const std::string& value) {
    return value.empty() ? "the path is empty" : "";
  });
}

inline void add_plugins(CLI::App& command) {
  const auto load_all = [](const std::vector<std::string>& paths) {
    for (const std::string& path : paths) add_plugin(path);
    return true;
  };
  command.add_option("--plugin", load_all, "Add the types of this shared object; may be repeated")
      ->type_name("FILE")
      ->take_all();
}

inline void add_flow(CLI::App& command, FlowArguments& flow, bool required = true) {
  command.add_option("FLOW", flow.path, "The flow file")->required(required);
  add_assignments(command, "--param", flow.parameters, "Set a parameter of the flow; may be repeated");
  add_path(command, "--params", "FILE", flow.parameters_file, "Set parameters from a JSON object");
  add_path(command, "--settings", "FILE", flow.settings_file, "Replace the flow's settings from a JSON object");
  add_plugins(command);
}

}  // namespace sluice::command
