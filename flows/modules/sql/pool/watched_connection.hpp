#pragma once

// A connection that lets another thread see whether it is being used.

#include <atomic>
#include <cstdint>
#include <memory>

#include <sluice/flows/modules/sql/client/connection.hpp>

namespace sluice::sql_module {

/// Rises at the start and at the end of each call, so it is odd during one.
using CallCount = std::atomic<std::uint64_t>;

/// Passes each call on to `connection`, and counts those that do work, of its results and row writers too. `calls` must
/// outlive it.
std::unique_ptr<Connection> watch_connection(std::unique_ptr<Connection> connection, CallCount& calls);

}  // namespace sluice::sql_module
