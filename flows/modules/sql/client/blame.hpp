#pragma once

#include <cstdint>

namespace sluice::sql_module {

/// Which of the exceptions of errors.hpp an error is: Refusal, ConnectionFailure, TransientFailure or StatementTimeout.
enum class Blame : std::uint8_t { statement, connection, transient, timeout };

}  // namespace sluice::sql_module
