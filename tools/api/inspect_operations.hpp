#pragma once

// The inspecting commands as API operations. The server runs the same handlers as the command line, on its own store.

#include <optional>

#include <sluice/tools/inspect/request.hpp>

namespace sluice::api {

/// Sends the request to the flow that runs on its data directory, and prints the response. Returns nothing if the
/// caller must open the directory itself, because no API can be reached or no operation covers the request.
std::optional<command::ExitCode> ask_running_flow(inspect::Handler handler, const inspect::Request& request);

}  // namespace sluice::api
