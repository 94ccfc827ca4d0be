#pragma once

// For error messages about what the user wrote: quoting it, and suggesting the name that was probably meant.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

using Names = std::vector<std::string_view>;

/// The text in double quotes, with control characters escaped, and cut short if it is long.
std::string quote(std::string_view text);

/// The valid name that `name` is probably a misspelling of.
std::optional<std::string_view> misspelling_of(std::string_view name, const Names& valid);

/// What to tell someone who wrote `name`: `did you mean "x"?`, or else the valid names, the nearest first.
std::string suggest(std::string_view name, const Names& valid);

/// The `name` members of a range's elements.
template <class Range>
Names names_of(const Range& range) {
  Names names;
  for (const auto& element : range) names.emplace_back(element.name);
  return names;
}

template <class Map>
Names keys_of(const Map& map) {
  Names names;
  for (const auto& entry : map) names.emplace_back(entry.first);
  return names;
}

}  // namespace sluice
