#pragma once

// What a flowfile or a record asks PutDatabaseRecord to do: the type of statement, the rows within it, or its own SQL.
// Each function throws Error if the answer is missing or not valid.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/write/row_statement.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::sql_module {

/// The values of `Statement Type` that leave the type to the flowfile, or to each record.
inline constexpr auto type_by_attribute = "Use statement.type Attribute";
inline constexpr auto type_by_path = "Use Record Path";

/// What to do with all the records of a flowfile.
struct FlowFileCommand {
  enum class Kind : std::uint8_t { one_type, type_by_record, sql };

  /// From the property, or from the attribute, in any letter case.
  static FlowFileCommand parse(std::string_view text);

  Kind kind;
  StatementType type = StatementType::insert;
};

/// Takes Debezium's `c`, `r`, `u` and `d` too.
StatementType statement_type_in(const records::PathSubject& record, const records::RecordPath& path);

/// A record within another.
struct NestedRow {
  records::Value fields;
  const records::Schema* schema;  ///< null if the path has computed it
};

/// An array of records gives each of them.
std::vector<NestedRow> rows_in(const records::PathSubject& record, const records::RecordPath& path);

/// Cuts at each semicolon outside quotes and comments. `\;` is a semicolon that does not cut.
std::vector<std::string> split_statements(std::string_view sql, Product product);

}  // namespace sluice::sql_module
