#pragma once

// Options that several subcommands have, so that each is spelled and explained in the same way everywhere.

#include <string>

#include <sluice/tools/command/command_line.hpp>
#include <sluice/tools/command/flow_arguments.hpp>

namespace sluice::command {

/// An option that refuses an empty value. `value_name` is what the help calls the value, such as `FILE`.
Option add_path(Command command, const std::string& name, const std::string& value_name, std::string& path,
                const std::string& help);

/// An option that takes `NAME=VALUE`, and may be repeated.
void add_assignments(Command command, const std::string& name, Parameters& values, const std::string& help);

void add_data_directory(Command command, std::string& path);
void add_json(Command command, bool& json);
void add_log_level(Command command, std::string& level);

/// `--plugin`, which adds to command_catalog() during parsing.
void add_plugins(Command command);

/// The argument FLOW, with `--param`, `--params`, `--settings` and `--plugin`.
void add_flow(Command command, FlowArguments& flow, bool is_required = true);

/// Sets one of the values from `NAME=VALUE`. Throws Error for any other form.
void assign(Parameters& values, const std::string& assignment);

}  // namespace sluice::command
