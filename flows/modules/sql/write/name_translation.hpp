#pragma once

// Finds the column for a field whose name may be spelled differently, as `firstName` is for `first_name`.

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/client/metadata.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::sql_module {

/// `Translate Field Names` and the properties that go with it. Immutable, and safe to use from several threads.
class NameTranslation {
 public:
  static std::vector<PropertySpec> properties();

  explicit NameTranslation(Setup& setup);

  /// Without the characters that the strategy removes.
  std::string stripped(std::string_view name) const;

  /// What names are compared by: the same in upper case. If translation is off, both leave the name as it is.
  std::string normalized(std::string_view name) const;

 private:
  bool is_on_;
  std::optional<Regex> removed_;
};

/// The columns of one table, by name. The arguments must outlive it.
class ColumnIndex {
 public:
  ColumnIndex(std::span<const Column> columns, const NameTranslation& translation);

  /// The column with just that name, or else the one whose name translates to the same. Throws Error if several do.
  std::optional<std::size_t> find(std::string_view name) const;

  /// The same for a name that the flow gives, whose letter case need not match even if translation is off.
  std::optional<std::size_t> find_key(std::string_view name) const;

 private:
  std::span<const Column> columns_;
  const NameTranslation& translation_;
  std::multimap<std::string, std::size_t> normalized_;
};

}  // namespace sluice::sql_module
