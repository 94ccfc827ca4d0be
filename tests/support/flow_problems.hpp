#pragma once

#include <string>
#include <vector>

#include <sluice/config/json/problems.hpp>

namespace sluice::testing {

inline std::vector<std::string> texts_of(const Problems& problems) {
  std::vector<std::string> lines;
  lines.reserve(problems.size());
  for (const Problem& problem : problems) lines.push_back(problem.text());
  return lines;
}

}  // namespace sluice::testing
