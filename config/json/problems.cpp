#include <algorithm>
#include <map>

#include <sluice/config/json/problems.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice {

std::string Problem::text() const {
  const auto numbered = [](std::size_t number) { return number == 0 ? "" : fmt::format(":{}", number); };
  return printable(
      fmt::format("{}{}{}: {}: {}", file, numbered(line), numbered(column), is_error ? "error" : "warning", message));
}

std::string without_excerpt(std::string message) {
  if (message.starts_with("broken JSON")) message.erase(std::min(message.find(", before "), message.size()));
  return message;
}

std::string missing_types_summary(const Problems& problems) {
  std::map<std::string_view, std::size_t> uses;
  for (const Problem& problem : problems) {
    if (problem.is_error && !problem.missing_type.empty()) ++uses[problem.missing_type];
  }
  if (uses.empty()) return "";
  std::string list;
  for (const auto& [type, count] : uses) {
    list += fmt::format("{}{}{}", list.empty() ? "" : ", ", type, count > 1 ? fmt::format(" ({} times)", count) : "");
  }
  return printable(
      fmt::format("the flow uses {} type{} that Sluice lacks: {}", uses.size(), uses.size() > 1 ? "s" : "", list));
}

bool has_errors(const Problems& problems) { return std::ranges::any_of(problems, &Problem::is_error); }

void throw_errors(const Problems& problems) {
  if (!has_errors(problems)) return;
  std::string lines;
  for (const Problem& problem : problems) lines += (lines.empty() ? "" : "\n") + problem.text();
  if (const std::string summary = missing_types_summary(problems); !summary.empty()) lines += "\n" + summary;
  throw Error(lines);
}

}  // namespace sluice
