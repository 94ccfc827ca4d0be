#pragma once

// Turns the server's errors into the exceptions of errors.hpp, by their SQLSTATE.

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include <libpq-fe.h>

#include <sluice/flows/modules/sql/client/blame.hpp>

namespace sluice::sql_module::postgresql {

/// What turns the server's `parameter $2` and `line 7` into a column and a row.
struct ErrorPlaces {
  std::vector<std::string> parameter_names;
  std::uint64_t rows_before = 0;  ///< that went in earlier COPY statements
};

/// As far as the SQLSTATE alone tells.
Blame blame_for_state(std::string_view state);

struct ServerError {
  ServerError(const PGresult& result, const ErrorPlaces& places, bool shows_detail);

  std::exception_ptr exception;
  bool ends_connection = false;
};

/// For a flow's own COPY from or to the client.
[[noreturn]] void refuse_copy();

/// A message of libpq or the server as one line of valid UTF-8, cut short if it quotes a long value.
std::string one_line(std::string_view message);

}  // namespace sluice::sql_module::postgresql
