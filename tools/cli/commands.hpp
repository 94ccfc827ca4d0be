#pragma once

// The subcommands that are defined in this folder. Each function declares its commands' options and says what they run:
// see command_line.hpp. To add a command, write its file, declare it here, and call it in main.cpp.

#include <sluice/flows/base/units.hpp>
#include <sluice/tools/command/command_line.hpp>

namespace sluice::cli {

void add_init_command(command::Command sluice);
void add_run_command(command::Command sluice, TimePoint process_start);
void add_validate_command(command::Command sluice);
void add_import_command(command::Command sluice);
void add_test_command(command::Command sluice);
void add_expr_command(command::Command sluice);

/// `list`, `describe` and `schema`
void add_catalog_commands(command::Command sluice);

/// `open`, `top` and `tap`
void add_live_commands(command::Command sluice);
void add_backup_command(command::Command sluice);
void add_user_commands(command::Command sluice);

void add_manual_command(command::Command sluice);
void add_completion_command(command::Command sluice);

}  // namespace sluice::cli
