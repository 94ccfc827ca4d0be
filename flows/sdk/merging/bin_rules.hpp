#pragma once

// The properties that all merges have: strategy, correlation, minimums, maximums and age.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <sluice/flows/expression/expression.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice {

/// Which flowfiles share a bin, and when it closes.
struct BinRules {
  /// Where the flowfile goes that ends a bin.
  enum class Insertion { last_in_bin, first_in_new_bin, isolated };

  /// What the counts in `minimum` and `maximum` are of. The limits have other names for records.
  enum class Unit { flowfiles, records };

  /// The properties that the constructor reads.
  static std::vector<PropertySpec> properties(Unit unit = Unit::flowfiles);

  BinRules(Setup& setup, Unit counted);

  /// Each bin closes when it has `count` flowfiles with the same value of `attribute`, or at that age.
  BinRules(std::string_view attribute, std::uint64_t count, Duration age);

  Unit unit = Unit::flowfiles;
  bool defragments = false;
  bool merges_incomplete = false;
  std::optional<Expression> correlation;  ///< gives the name of an attribute
  Load minimum;
  Load maximum;
  std::optional<Expression> termination;
  Insertion insertion = Insertion::last_in_bin;
  std::optional<Duration> max_age;
  std::uint64_t max_bins = 0;
};

/// Warns "it has no effect unless ..." for each of the properties that the flow sets to other than its default.
void warn_if_set(Setup& setup, std::initializer_list<std::string_view> properties, std::string_view unless);

}  // namespace sluice
