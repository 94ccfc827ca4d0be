#include <algorithm>
#include <limits>

#include <sluice/flows/modules/sql/client/url_parameters.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

bool is_listed(std::string_view name, std::string_view names) {
  while (!names.empty()) {
    const std::string_view first = names.substr(0, names.find(' '));
    if (equals_ignoring_case(name, first)) return true;
    names.remove_prefix(std::min(first.size() + 1, names.size()));
  }
  return false;
}

std::string without_separators(std::string_view word) {
  std::string letters(word);
  std::erase_if(letters, [](char letter) { return letter == '-' || letter == '_'; });
  return letters;
}

}  // namespace

std::vector<UrlParameters::Entry> UrlParameters::take_entries(std::string_view names) {
  std::vector<Entry> taken;
  std::vector<Entry> kept;
  for (Entry& entry : entries_) (is_listed(entry.first, names) ? taken : kept).push_back(std::move(entry));
  entries_ = std::move(kept);
  return taken;
}

std::optional<std::string> UrlParameters::take(std::string_view names) {
  const std::vector<Entry> taken = take_entries(names);
  return taken.empty() ? std::nullopt : std::optional(taken.back().second);
}

std::optional<bool> UrlParameters::take_flag(std::string_view names) {
  const std::vector<Entry> taken = take_entries(names);
  if (taken.empty()) return std::nullopt;
  const auto& [name, value] = taken.back();
  if (value.empty() || is_listed(value, "true yes 1")) return true;
  if (is_listed(value, "false no 0")) return false;
  throw Error("the URL's parameter {} must be true or false", name);
}

std::optional<std::int64_t> UrlParameters::take_number(std::string_view names) {
  const std::vector<Entry> taken = take_entries(names);
  if (taken.empty()) return std::nullopt;
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  const std::optional<std::int64_t> number = parse_integer(taken.back().second);
  if (!number || *number < 0 || *number > most) {
    throw Error("the URL's parameter {} must be a whole number from 0 to {}", taken.back().first, most);
  }
  return number;
}

std::optional<std::size_t> UrlParameters::take_index(std::string_view names,
                                                     const std::vector<std::string_view>& words) {
  const std::vector<Entry> taken = take_entries(names);
  if (taken.empty()) return std::nullopt;
  const std::string given = without_separators(taken.back().second);
  std::string list;
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (equals_ignoring_case(given, without_separators(words[index]))) return index;
    list.append(index == 0 ? "" : ", ").append(words[index]);
  }
  throw Error("the URL's parameter {} must be one of {}", taken.back().first, list);
}

void UrlParameters::refuse(std::string_view names, std::string_view advice) {
  for (const auto& [name, value] : take_entries(names)) {
    if (!value.empty() && !equals_ignoring_case(value, "false")) {
      throw Error("the URL's parameter {} is not supported: {}", name, advice);
    }
  }
}

void UrlParameters::warn_of_rest(std::vector<std::string>& warnings) const {
  for (const Entry& entry : entries_) {
    warnings.push_back(fmt::format("the URL's parameter {} is not known, and has no effect", quote(entry.first)));
  }
}

}  // namespace sluice::sql_module
