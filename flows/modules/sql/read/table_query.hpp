#pragma once

// The statements of QueryDatabaseTable. The database makes every comparison of values, so its collations apply.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/read/read_position.hpp>
#include <sluice/flows/modules/sql/statement/statement_template.hpp>

namespace sluice::sql_module {

/// The properties that say what to read, each as SQL. All but `table` may be empty.
struct TableSelection {
  std::string table;
  std::string columns;
  std::string condition;
  std::string custom_query;
  std::vector<std::string> max_value_columns;
};

/// Where a row's value lies. The query for new rows gives it as its last column.
enum class RowPlace : char {
  between = '0',
  at_position = '1',
  at_maximum = '2',
  beyond_maximum = '3',  ///< it was written after the maximum was taken, and is left for the next query
};

class TableQuery {
 public:
  /// Asks the database for the columns' types and the primary key.
  TableQuery(const TableSelection& selection, Connection& connection);

  /// The first is the one that decides which rows are new.
  const std::vector<MaxValueColumn>& max_value_columns() const { return max_value_columns_; }
  /// Empty for a custom query.
  const std::vector<std::string>& primary_key() const { return primary_key_; }
  /// Whether no two rows can share a value.
  bool is_unique() const { return is_unique_; }
  /// Whether the flow's SQL asks for the present time, which may then be in a column.
  bool reads_clock() const { return reads_clock_; }

  void all_rows(BoundStatement& out) const;

  /// One row: the greatest value from the position on; for each further column, the greatest that is beyond the one in
  /// `others`; and with `counts`, the number of rows.
  void maximums(const ReadPosition& position, std::span<const MaxValue> others, bool counts, BoundStatement& out) const;

  /// The rows from the position on, in any order, each with its RowPlace.
  void new_rows(const ReadPosition& position, const MaxValue& maximum, BoundStatement& out) const;

  /// The same in the order of their values, nulls first. Each has `ordered_extra_columns`: its value; the rank of that,
  /// or null if equal values are spelled alike; and a RowPlace that is `between` or `at_position`.
  void ordered_new_rows(const ReadPosition& position, BoundStatement& out) const;
  static constexpr std::size_t ordered_extra_columns = 3;

 private:
  void start(BoundStatement& out) const;
  void compare(std::string_view comparison, const MaxValue& value, BoundStatement& out) const;
  void add_place(const ReadPosition& position, const MaxValue* maximum, BoundStatement& out) const;
  void add_source(const ReadPosition* position, BoundStatement& out) const;
  std::string order(const ReadPosition& position) const;

  Product product_;
  std::string source_;
  std::string columns_;
  std::string condition_;
  std::vector<MaxValueColumn> max_value_columns_;
  std::vector<std::string> primary_key_;
  bool is_unique_ = false;
  bool reads_clock_;
  bool may_be_null_ = true;
};

}  // namespace sluice::sql_module
