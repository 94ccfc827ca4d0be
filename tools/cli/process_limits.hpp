#pragma once

// What the command does to get along with the limits of its process.

#include <optional>

namespace sluice::cli {

/// Under `ulimit -v`, makes threads' stacks and malloc's arenas take less address space. Call it before any thread
/// starts.
void fit_address_space();

/// Forks, to go on under another process id. The child gets nothing, and the parent the child's exit code when that has
/// ended. No other thread may be running.
std::optional<int> continue_in_child();

}  // namespace sluice::cli
