#pragma once

// The value of a maximum-value column, carried exactly from one query into the next.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/client/connection.hpp>
#include <sluice/flows/modules/sql/statement/database_type.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::sql_module {

/// Dates and times are the database's own text. An instant could not tell all of a column's local times apart, as when
/// the host's clocks skip an hour. MySQL's TIMESTAMP is the seconds since 1970, as its text is in the session's zone.
struct MaxValue {
  /// The numbers are stored.
  enum class Kind : std::uint8_t { none = 0, number = 1, text = 2, bytes = 3 };

  static MaxValue decode(Decoder& in);
  void encode(Encoder& out) const;

  bool is_none() const { return kind == Kind::none; }
  bool operator==(const MaxValue&) const = default;

  Kind kind = Kind::none;
  std::string text;
};

class MaxValueColumn {
 public:
  /// Asks the database for the types of the columns `names` of `source`. Both are SQL.
  static std::vector<MaxValueColumn> describe(std::span<const std::string> names, std::string_view source,
                                              Connection& connection);

  /// As the flow wrote it.
  const std::string& sql() const { return sql_; }
  /// In lower case and without quotes, for attributes and keys.
  const std::string& name() const { return name_; }

  /// SQL for what is compared with a parameter, and what select() takes the greatest of.
  std::string compared() const;
  /// SQL with two parameters for one value. It holds for all rows from that value on, and can use an index where
  /// compared() cannot. Empty if there is no need.
  std::string index_condition() const;

  /// Whether values that the database takes for equal are always spelled alike. That is not so for text under a
  /// collation, or for `1.0` and `1.00`.
  bool has_one_spelling() const;

  /// SQL that gives `expression`, which has the type of compared(), in the form that value_of() takes.
  std::string select(std::string_view expression) const;
  MaxValue value_of(const records::Value& selected) const;

  /// For a value that a user gives. Throws Error if it is not of the column's type.
  MaxValue parse(std::string_view text) const;

  /// These take no value that is none. The parameter may point into `arena`.
  Parameter parameter(const MaxValue& value, records::Arena& arena) const;
  std::string literal(const MaxValue& value, DatabaseType dialect, Connection& connection) const;
  std::string attribute_text(const MaxValue& value) const;

 private:
  MaxValueColumn(std::string sql, const Column& column, Product product);

  bool is_temporal() const;

  std::string sql_;
  std::string name_;
  SqlType type_;
  Product product_;
  bool is_in_seconds_;
};

/// In lower case and without quotes, as NiFi names a column in `maxvalue.*` and `initial.maxvalue.*`.
std::string plain_column_name(std::string_view sql);

/// The items of a list with commas between them, without white space at their ends.
std::vector<std::string> split_list(std::string_view list);

/// The key in a processor's state for one column of a table. `kind` says what is stored under it.
std::string state_key(char kind, std::string_view table, std::string_view column);

/// Runs a query that gives one row, and returns that in `arena`.
std::vector<records::Value> query_row(Connection& connection, std::string_view sql,
                                      std::span<const Parameter> parameters, records::Arena& arena);

}  // namespace sluice::sql_module
