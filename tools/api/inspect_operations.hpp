#pragma once

// The inspecting commands as operations of the API: the server runs the very same functions on its own store.

#include <optional>

#include <sluice/tools/inspect/request.hpp>

namespace sluice::api {

/// Has the flow that runs on the request's data directory answer, and prints that. Nothing if it is for the caller to
/// open the directory: no API can be reached, or the request is beyond it.
std::optional<command::ExitCode> ask_running_flow(inspect::Handler handler, const inspect::Request& request);

}  // namespace sluice::api
