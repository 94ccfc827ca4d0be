#pragma once

// The errors and warnings found in a flow file, and how they are printed.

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
  std::size_t column = 0;  ///< zero unless the file's lines are very long
  /// The type that Sluice lacks, if that is the problem.
  std::string missing_type;
  /// `processor "name"` or `service "name"`, if the problem makes that component invalid in NiFi's sense: it lacks a
  /// property or a connection, or has a malformed value. NiFi runs the rest of such a flow.
  std::string unfinished;

  /// `flow.json:12: error: ...` or, with a column, `flow.json:1:5310: error: ...`. Safe to print.
  std::string text() const;
};

using Problems = std::vector<Problem>;

/// A message about broken JSON without the part of the line that it quotes, which may hold a secret.
std::string without_excerpt(std::string message);

/// One sentence that lists the missing types, with how often each is used. Empty if none is an error.
std::string missing_types_summary(const Problems& problems);

bool has_errors(const Problems& problems);

/// Throws an Error with a line for each problem, if any is an error.
void throw_errors(const Problems& problems);

}  // namespace sluice
