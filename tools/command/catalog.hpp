#pragma once

// The one Catalog of the `sluice` process.

#include <string>

#include <sluice/flows/sdk/catalog.hpp>

namespace sluice::command {

/// The types that the command knows: those that are built in, and those of its plugins, NARs and Python files.
const Catalog& command_catalog();

/// For `--plugin`, before the process has a second thread. Throws Error.
void add_plugin(const std::string& path);

/// The same for `--nar` and `--python-processors`.
void add_nar(const std::string& path);
void add_python_processors(const std::string& path);

}  // namespace sluice::command
