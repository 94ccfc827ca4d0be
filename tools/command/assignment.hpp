#pragma once

#include <string>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/tools/command/commands.hpp>

namespace sluice::command {

/// Sets one of the values from `NAME=VALUE`. Throws Error for any other form.
inline void assign(Parameters& values, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == 0 || equals == std::string::npos) throw Error("{} is not of the form NAME=VALUE", quote(assignment));
  values[assignment.substr(0, equals)] = assignment.substr(equals + 1);
}

}  // namespace sluice::command
