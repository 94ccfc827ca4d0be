#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <sstream>
#include <string_view>
#include <utility>

#include <sluice/config/nifi/cron_dialects.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/base/units.hpp>

namespace sluice::nifi {
namespace {

constexpr std::size_t month_field = 4;
constexpr std::size_t weekday_field = 5;

/// Calls `rewrite` with each term between commas that is not empty, and the index of its field.
std::string with_each_term(const std::string& cron, std::string (*rewrite)(std::string term, std::size_t field)) {
  // The name of a parameter is no part of the notation.
  if (cron.find("#{") != std::string::npos) return cron;
  std::istringstream fields(cron);
  std::string result;
  std::size_t index = 0;
  for (std::string field; fields >> field; ++index) {
    std::string_view separator = index == 0 ? "" : " ";
    std::istringstream terms(field);
    for (std::string term; std::getline(terms, term, ',');) {
      if (!term.empty()) result.append(std::exchange(separator, ",")).append(rewrite(term, index));
    }
  }
  return result;
}

/// NiFi 2 counts the days of the week from Monday, with Sunday as 0 or 7; Quartz counts from Sunday. Names mean the
/// same in both.
std::string named_weekdays(const std::string& term) {
  constexpr std::array<std::string_view, 8> names{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"};
  const auto day = [&](std::string_view text) -> std::optional<std::int64_t> {
    if (const auto number = parse_integer(text)) return *number >= 0 && *number <= 7 ? number : std::nullopt;
    const auto name =
        std::find_if(names.begin() + 1, names.end(), [&](auto each) { return equals_ignoring_case(each, text); });
    return name == names.end() ? std::nullopt : std::optional(name - names.begin());
  };
  if (term.find_first_of("0123456789") == std::string::npos && !equals_ignoring_case(term, "SUN-SUN")) return term;
  if (const std::size_t mark = term.find_first_of("#Ll"); mark != std::string::npos) {
    const auto only = day(term.substr(0, mark));
    return only ? std::string(names.at(*only)) + term.substr(mark) : term;
  }

  const std::string range = term.substr(0, term.find('/'));
  const bool steps = range != term;
  const std::size_t dash = range.find('-');
  const auto step = steps ? parse_integer(term.substr(range.size() + 1)) : 1;
  auto first = range == "*" ? 1 : day(range.substr(0, dash));
  const auto last = dash != std::string::npos ? day(range.substr(dash + 1)) : steps ? 7 : first;
  if (first == 7 && dash != std::string::npos) first = 0;
  if (!first || !last || step < 1 || step > 7 || *first > *last) return term;
  std::string list;
  for (auto each = *first; each <= *last; each += *step) list.append(list.empty() ? "" : ",").append(names.at(each));
  return list;
}

/// Spring takes a step of any length. One that is longer than its field leaves only the first value.
std::string from_spring_term(std::string term, std::size_t field) {
  constexpr std::array<std::int64_t, 6> sizes{60, 60, 24, 31, 12, 7};
  const std::size_t slash = term.find('/');
  if (field < sizes.size() && slash != std::string::npos && parse_integer(term.substr(slash + 1)) > sizes.at(field))
    term = term.substr(0, slash + 1) + std::to_string(sizes.at(field));
  return field == weekday_field ? named_weekdays(term) : term;
}

/// Quartz takes a step of zero for none, reads only three letters of a name, and ignores a step after a name.
std::string from_quartz_term(std::string term, std::size_t field) {
  if (term.ends_with("/0") && term.find_first_of("*-") == std::string::npos) term.resize(term.size() - 2);
  const auto letters = std::ranges::find_if(term, [](unsigned char c) { return std::isalpha(c) == 0; }) - term.begin();
  if ((field != month_field && field != weekday_field) || letters < 3) return term;
  const bool is_last_weekday = term.size() == 4 && std::toupper(static_cast<unsigned char>(term[3])) == 'L';
  if (letters == std::ssize(term) && !is_last_weekday) return term.substr(0, 3);
  return term.substr(0, term.find('/'));
}

}  // namespace

std::string from_quartz_cron(const std::string& cron) { return with_each_term(cron, from_quartz_term); }

std::string from_spring_cron(const std::string& cron) {
  constexpr auto shorthands = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"@yearly", "0 0 0 1 1 ?"},
      {"@annually", "0 0 0 1 1 ?"},
      {"@monthly", "0 0 0 1 * ?"},
      {"@weekly", "0 0 0 ? * SUN"},
      {"@daily", "0 0 0 * * ?"},
      {"@midnight", "0 0 0 * * ?"},
      {"@hourly", "0 0 * * * ?"},
  });
  for (const auto& [word, fields] : shorthands) {
    if (equals_ignoring_case(trim(cron), word)) return std::string(fields);
  }
  return with_each_term(cron, from_spring_term);
}

}  // namespace sluice::nifi
