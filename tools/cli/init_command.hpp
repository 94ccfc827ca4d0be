#pragma once

#include <string>

#include <sluice/tools/command/commands.hpp>

namespace sluice {

/// Writes a starter flow and its test. Throws Error, having written nothing, if either file is there.
ExitCode init_command(const std::string& directory);

}  // namespace sluice
