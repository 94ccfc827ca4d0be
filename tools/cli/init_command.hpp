#pragma once

#include <string>

#include <sluice/tools/command/commands.hpp>

namespace sluice::cli {

/// Writes a starter flow and its test. Throws Error, having written nothing, if either file is there.
command::ExitCode init_command(const std::string& directory);

}  // namespace sluice::cli
