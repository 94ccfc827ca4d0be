#pragma once

// Runs the statements of one transaction in their order, in few round trips:
//
//   the same statement, with parameters of the same types   one Connection::repeat()
//   many such of `INSERT INTO t (a, b) VALUES (?, ?)`       Connection::insert() on PostgreSQL, if no cast is needed
//   INSERTs of literals into the same columns               one INSERT of many rows, on PostgreSQL and MySQL
//   other changes of rows without parameters                one text of many statements, on PostgreSQL
//
// So a refusal may come from a later call than the one that was given the statement. On MySQL the last INSERT of
// a run is sent by itself, since LAST_INSERT_ID() gives the key of a statement's first row.

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/flows/modules/sql/client/connection.hpp>
#include <sluice/flows/modules/sql/statement/statement_shape.hpp>

namespace sluice::sql_module {

class StatementRunner {
 public:
  /// Describes a table that is named as in SQL, or gives null.
  using FindTable = std::function<std::shared_ptr<const TableDescription>(const std::string&)>;

  StatementRunner(Connection& connection, FindTable find_table)
      : connection_(connection), find_table_(std::move(find_table)) {}

  void run(std::string_view sql, const StatementShape& shape, std::span<const Parameter> parameters);

  /// Returns once the database has run all of them. The connection may then do other work.
  void flush();

 private:
  void repeat(std::string_view sql, const StatementShape& shape, std::span<const Parameter> parameters);
  void add_held_row();
  void try_bulk_insert(const StatementShape& shape);
  void join(std::string_view sql, const StatementShape& shape);

  Connection& connection_;
  FindTable find_table_;

  std::unique_ptr<RowWriter> rows_;
  std::string repeated_sql_;
  std::vector<Column> types_;
  std::size_t repeats_ = 0;
  std::vector<records::Value> row_;
  bool holds_row_ = false;  ///< `row_` has not yet been given to `rows_`
  records::Arena held_values_;

  std::string joined_;
  std::string insert_start_;  ///< of the last statement in `joined_`, up to its rows, if more can be added
  std::size_t insert_width_ = 0;
  std::size_t added_rows_at_ = 0;  ///< in `joined_`, those of the last statement if it was added to another; else zero
};

}  // namespace sluice::sql_module
