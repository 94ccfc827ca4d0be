#pragma once

// The values for a statement's placeholders, for one row or for many. All but bytes are passed as text, so that no
// digit is lost on the way.

#include <span>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/odbc/link.hpp>

namespace sluice::sql_module::odbc {

class ParameterRows {
 public:
  /// With `states_types`, PostgreSQL too is told which values are numbers. It otherwise takes that from the statement.
  ParameterRows(Product product, std::vector<Column> columns, bool states_types);

  /// Returns false if the row is for the next batch: this one is full, or has other types. Throws Refusal.
  bool add(std::span<const records::Value> row);
  std::size_t size() const { return size_; }

  /// The SQL type of each parameter.
  std::vector<SQLSMALLINT> types() const;

  /// Binds the rows from `first` on. This must not change or move until the statement has run.
  void bind(Link& link, std::size_t first);

 private:
  struct Array {
    SQLSMALLINT type = SQL_UNKNOWN_TYPE;  ///< while all are null
    std::size_t longest = 0;
    std::string packed;
    std::vector<SQLLEN> lengths;
    std::string spaced;  ///< with the same room for each value
  };
  struct Cell {
    SQLSMALLINT type = SQL_UNKNOWN_TYPE;
    std::string_view bytes;
    std::string buffer;
    WideText wide;
  };

  void encode(const records::Value& value, const Column& column, Cell& cell) const;
  SQLSMALLINT type_for(const records::Value& value, const Column& column, std::string_view text) const;
  SQLSMALLINT type_of(std::size_t index) const;

  Product product_;
  std::vector<Column> columns_;
  bool states_types_;
  std::vector<Cell> cells_;  ///< of the row that is being added
  std::vector<Array> arrays_;
  std::size_t size_ = 0;
};

}  // namespace sluice::sql_module::odbc
