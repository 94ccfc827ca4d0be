#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace sluice {

/// Something wrong with a file that the user wrote.
struct Problem {
  bool is_error = true;  ///< or else a warning
  std::string file;
  std::size_t line = 0;  ///< zero if it concerns the whole file
  std::string message;

  /// `flow.json:12: error: ...`, safe to print.
  std::string text() const;
};

using Problems = std::vector<Problem>;

/// A message about broken JSON without the part of the line that it quotes, which may hold a secret.
std::string without_excerpt(std::string message);

bool has_errors(const Problems& problems);

/// Throws an Error with a line for each problem, if any is an error.
void throw_errors(const Problems& problems);

}  // namespace sluice
