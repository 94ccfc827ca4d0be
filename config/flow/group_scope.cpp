#include <algorithm>

#include <sluice/config/flow/group_scope.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/expression/parameters.hpp>

namespace sluice::config {

std::vector<std::string> parameters_in(std::string_view text) {
  std::vector<std::string> names;
  for (std::size_t mark = 0; (mark = text.find("#{", mark)) != std::string_view::npos; mark += 2) {
    const std::size_t end = text.find_first_of("{}", mark + 2);
    if (end == std::string_view::npos) break;
    expression::rename_parameters(text.substr(mark, end + 1 - mark),
                                  [&](std::string_view name) { return names.emplace_back(name); });
  }
  return names;
}

std::optional<std::string> ParameterSet::secret_in(std::string_view text) const {
  if (secrets.empty()) return std::nullopt;
  for (std::string& name : parameters_in(text)) {
    if (secrets.contains(name)) return std::move(name);
  }
  return std::nullopt;
}

bool ParameterSet::has_missing_in(std::string_view text) const {
  return !missing.empty() &&
         std::ranges::any_of(parameters_in(text), [&](const std::string& name) { return missing.contains(name); });
}

std::string misplaced_secret_message(std::string_view name) {
  return fmt::format(
      R"(the parameter {} is secret, and here its value could be shown; if that is safe, declare it with "secret": false. An attribute can take it once the setting "secret_attributes" names it)",
      quote(name));
}

}  // namespace sluice::config
