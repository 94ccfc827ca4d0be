#pragma once

// How the command adapts to the limits of its process.

#include <optional>

namespace sluice::cli {

/// Under `ulimit -v`, makes threads' stacks and malloc's arenas take less address space. Call it before any thread
/// starts.
void fit_address_space();

/// Makes malloc reuse the buffers of one batch for the next, rather than give them back to the system and fault them in
/// again. Call it before any thread starts.
void keep_freed_buffers();

/// Forks, to continue under another process id. In the child it returns nothing. In the parent it waits, and returns
/// the child's exit code. No other thread may be running.
std::optional<int> continue_in_child();

}  // namespace sluice::cli
