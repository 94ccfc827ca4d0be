#pragma once

// Loads a flow file, or a flow exported from NiFi, as a checked Flow. Loading opens no directory or network connection
// that the flow's processors name.

#include <string>
#include <string_view>

#include <sluice/config/checks/checked_flow.hpp>
#include <sluice/config/flow/load_options.hpp>

namespace sluice {

/// These throw an Error that lists all problems, if any is an error.
Flow load_flow(const std::string& path, const LoadOptions& options = {});
Flow parse_flow(std::string_view text, const LoadOptions& options = {});

/// These return the problems instead. `file` is for the messages.
CheckedFlow check_flow_file(const std::string& path, const LoadOptions& options = {});
CheckedFlow check_flow(const Json& document, const std::string& file, const LoadOptions& options = {});

/// Reads a JSON object of names and values. Throws Error.
Parameters load_parameters(const std::string& path);

}  // namespace sluice
