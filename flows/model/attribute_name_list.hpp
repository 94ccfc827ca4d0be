#pragma once

// Sets of attribute names, for properties that list them, and the names that NiFi treats as core attributes.

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <string_view>

#include <sluice/flows/base/text.hpp>

namespace sluice {

using NameSet = std::set<std::string, std::less<>>;

/// The attributes that NiFi calls core, in its order.
inline constexpr std::array<std::string_view, 8> core_attributes{
    "path", "absolute.path", "filename", "uuid", "priority", "mime.type", "discard.reason", "alternate.identifier"};

inline bool is_core_attribute(std::string_view name) {
  return std::ranges::find(core_attributes, name) != core_attributes.end();
}

/// The attribute names in a property such as `a, b,c`.
inline NameSet parse_name_list(std::string_view list) {
  NameSet names;
  for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    if (const std::string_view name = trim(list.substr(start, end - start)); !name.empty()) names.emplace(name);
  }
  return names;
}

}  // namespace sluice
