#pragma once

// The relationship names that mean failure by convention. They let a flow or a plugin have such a relationship without
// a spec that marks it: a route of RouteOnAttribute, say, which the user names.

#include <algorithm>
#include <array>
#include <string_view>

#include <sluice/flows/base/text.hpp>

namespace sluice {

/// Whether it is the relationship that Step::fail() sends to.
inline bool is_named_failure(std::string_view relationship) { return equals_ignoring_case(relationship, "failure"); }

/// Whether a relationship of this name acts as if its spec said RelationshipSpec::counts_as_failure. The manual lists
/// these names, so the list is closed: mark a new relationship in its spec.
inline bool counts_as_failure_by_name(std::string_view relationship) {
  constexpr auto names = std::to_array<std::string_view>(
      {"expired", "Retry", "No Retry", "not.found", "permission.denied", "nonzero status", "set state fail"});
  return is_named_failure(relationship) || std::ranges::find(names, relationship) != names.end();
}

}  // namespace sluice
