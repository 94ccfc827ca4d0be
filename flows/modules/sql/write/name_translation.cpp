#include <algorithm>
#include <array>

#include <sluice/flows/modules/sql/write/name_translation.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

constexpr auto translate_names = "Translate Field Names";
constexpr auto strategy_property = "Column Name Translation Strategy";
constexpr auto pattern_property = "Column Name Translation Pattern";
constexpr auto by_pattern = "PATTERN";

struct Strategy {
  const char* value;
  const char* display_name;
  const char* removed;
};

constexpr std::array<Strategy, 5> strategies{{
    {"REMOVE_UNDERSCORE", "Remove Underscore", "_"},
    {"REMOVE_SPACE", "Remove Space", " "},
    {"REMOVE_UNDERSCORE_AND_SPACE", "Remove Underscores and Spaces", "[_ ]"},
    {"REMOVE_ALL_SPECIAL_CHAR", "Remove Regular Expression Characters", "[^a-zA-Z0-9]"},
    {by_pattern, "Regular Expression", nullptr},
}};

}  // namespace

std::vector<PropertySpec> NameTranslation::properties() {
  std::vector<Choice> choices;
  choices.reserve(strategies.size());
  for (const Strategy& strategy : strategies) choices.push_back({strategy.value, strategy.display_name});
  return {{translate_names,
           "Whether a field matches a column whatever their letter case, and without the characters that the strategy "
           "removes. If not, the names must be equal.",
           PropertyType::boolean, "true"},
          {.name = strategy_property,
           .summary = "What is removed from names before they are compared: underscores, spaces, both, all but ASCII "
                      "letters and digits, or the matches of a pattern.",
           .type = PropertyType::choice,
           .default_value = strategies.front().value,
           .choices = choices,
           .dependents = {{pattern_property, by_pattern, true}}},
          {pattern_property, "For `PATTERN`: what to remove from names.", PropertyType::regex}};
}

NameTranslation::NameTranslation(Setup& setup) : is_on_(setup.boolean(translate_names)) {
  if (!is_on_) return;
  const std::string value = setup.text(strategy_property);
  if (value != by_pattern) {
    removed_.emplace(std::ranges::find(strategies, value, &Strategy::value)->removed);
  } else if (setup.has(pattern_property)) {
    removed_ = setup.regex(pattern_property);
  } else {
    setup.refuse(pattern_property, fmt::format("it is needed while {} is {}", strategy_property, by_pattern));
  }
}

std::string NameTranslation::stripped(std::string_view name) const {
  std::string kept;
  std::size_t from = 0;
  if (removed_) {
    for (Matcher matcher(*removed_, name); matcher.find(); from = matcher.end()) {
      kept += name.substr(from, matcher.begin() - from);
    }
  }
  return kept += name.substr(from);
}

std::string NameTranslation::normalized(std::string_view name) const {
  if (!is_on_) return std::string(name);
  const std::string kept = stripped(name);
  expression::Scratch scratch;
  return std::string(expression::upper_case(trim(kept), scratch).text());
}

ColumnIndex::ColumnIndex(std::span<const Column> columns, const NameTranslation& translation)
    : columns_(columns), translation_(translation) {
  for (std::size_t index = 0; index < columns.size(); ++index) {
    normalized_.emplace(translation.normalized(columns[index].name), index);
  }
}

std::optional<std::size_t> ColumnIndex::find(std::string_view name) const {
  const std::string normalized = translation_.normalized(name);
  const auto [first, last] = normalized_.equal_range(normalized);
  std::optional<std::size_t> found;
  for (auto entry = first; entry != last; ++entry) {
    if (columns_[entry->second].name == name) return entry->second;
    if (equals_ignoring_case(columns_[entry->second].name, name)) found = entry->second;
  }
  // A name of which nothing is left says nothing of its column.
  if (found || first == last || normalized.empty()) return found;
  if (std::next(first) == last) return first->second;
  throw Error("{} could mean the column {} or {}: give it the name of one", quote(name),
              quote(columns_[first->second].name), quote(columns_[std::next(first)->second].name));
}

std::optional<std::size_t> ColumnIndex::find_key(std::string_view name) const {
  if (const std::optional<std::size_t> index = find(name)) return index;
  const auto found =
      std::ranges::find_if(columns_, [&](const Column& it) { return equals_ignoring_case(it.name, name); });
  return found == columns_.end() ? std::nullopt : std::optional<std::size_t>(found - columns_.begin());
}

}  // namespace sluice::sql_module
