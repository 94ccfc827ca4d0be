#pragma once

// The text of INSERT and its relatives in each dialect. Each statement has one `?` for each column, in their order.

#include <span>
#include <string>
#include <string_view>

#include <sluice/flows/modules/sql/statement/database_type.hpp>

namespace sluice::sql_module {

/// All names are SQL, quoted as need be.
struct RowTarget {
  std::string_view table;
  std::span<const std::string> columns;
  std::span<const std::string> keys;
};

/// What becomes of a row whose key is already in the table.
enum class OnConflict { update, ignore };

std::string insert_sql(const RowTarget& target);

/// There is at least one key. Throws Error if the dialect needs a value for one, and none is among the columns.
std::string upsert_sql(const RowTarget& target, OnConflict on_conflict, DatabaseType dialect);

/// The pattern for each name, in which `{0}` stands for it, with the separator between them.
std::string join_names(std::span<const std::string> names, std::string_view pattern = "{0}",
                       std::string_view separator = ", ");

}  // namespace sluice::sql_module
