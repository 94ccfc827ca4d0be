#include <algorithm>

#include <sluice/config/problems.hpp>
#include <sluice/flows/error.hpp>
#include <sluice/flows/text.hpp>

namespace sluice {

std::string Problem::text() const {
  return printable(fmt::format("{}{}: {}: {}", file, line == 0 ? "" : fmt::format(":{}", line),
                               is_error ? "error" : "warning", message));
}

std::string without_excerpt(std::string message) {
  if (message.starts_with("broken JSON")) message.erase(std::min(message.find(", before "), message.size()));
  return message;
}

bool has_errors(const Problems& problems) { return std::ranges::any_of(problems, &Problem::is_error); }

void throw_errors(const Problems& problems) {
  if (!has_errors(problems)) return;
  std::string lines;
  for (const Problem& problem : problems) lines += (lines.empty() ? "" : "\n") + problem.text();
  throw Error(lines);
}

}  // namespace sluice
