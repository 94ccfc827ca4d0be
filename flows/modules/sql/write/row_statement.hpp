#pragma once

// The statement that writes one record to a table. Its names all come from the table's description, and are quoted.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/client/connection.hpp>
#include <sluice/flows/modules/sql/statement/database_type.hpp>
#include <sluice/flows/modules/sql/write/column_converter.hpp>
#include <sluice/flows/modules/sql/write/name_translation.hpp>

namespace sluice::sql_module {

enum class StatementType : std::uint8_t { insert, update, upsert, insert_ignore, remove };

/// What to do if the records have no field for a key, or for a column that needs a value.
enum class UnmatchedColumns : std::uint8_t { ignore, warn, fail };

/// How fields become columns, for all statements of a processor.
struct RowRules {
  DatabaseType database_type;
  NameTranslation translation;
  bool fails_unmatched_fields;
  UnmatchedColumns unmatched_columns;
  ConversionRules conversion;
};

/// What a statement depends on, besides the table and the rules.
struct RowShape {
  StatementType type;
  std::span<const std::string_view> fields;
  std::string_view keys;  ///< as the flow lists them, or empty for the default
};

/// Immutable. The rules must outlive it.
class RowStatement {
 public:
  /// Throws Error if records of that shape cannot be written to the table.
  RowStatement(const TableDescription& table, const RowShape& shape, const RowRules& rules,
               const Connection& connection);

  bool has_shape(const RowShape& shape) const;

  /// Whether the two can share a RowWriter.
  bool has_sql_of(const RowStatement& other) const { return sql_ == other.sql_; }

  StatementType type() const { return type_; }

  /// Whether it leaves out a field for want of a column.
  bool ignores_fields() const { return ignores_fields_; }

  /// For UnmatchedColumns::warn.
  const std::vector<std::string>& warnings() const { return warnings_; }

  std::unique_ptr<RowWriter> open(Connection& connection) const;

  /// Sets `row` to the parameters for a record's fields. A missing field is null. Throws CoercionError.
  void bind(const records::Value& fields, records::Arena& arena, std::vector<records::Value>& row) const;

 private:
  class Builder;

  /// Where the value of one parameter comes from.
  struct Source {
    std::size_t field;
    ColumnConverter converter;
    bool is_null_flag = false;  ///< it is 1 if the parameter before it is null, and else 0
  };

  StatementType type_;
  std::string keys_;
  records::Schema fields_;

  std::string sql_;
  std::string table_sql_;
  std::vector<std::string> column_sql_;  ///< for an INSERT
  std::vector<Column> parameters_;
  std::vector<Source> sources_;
  std::vector<std::string> warnings_;
  bool ignores_fields_ = false;
};

}  // namespace sluice::sql_module
