#pragma once

// The properties that name the table for a flowfile's records.

#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::sql_module {

/// Immutable, and safe to use from several threads.
class TableProperties {
 public:
  /// `Catalog Name`, `Schema Name`, `Table Name` and `Quote Table Identifiers`.
  static std::vector<PropertySpec> properties();

  explicit TableProperties(const Setup& setup);

  /// The value of `Table Name`.
  std::string name(const FlowFile& flowfile) const { return name_.text(flowfile); }

  /// Appends a text that is equal for flowfiles that name their table in the same way.
  void append_key(const FlowFile& flowfile, std::string& key) const;

  /// A dot in `Table Name` follows a schema, unless the flow asks for quotes. Throws Error if the name is empty.
  TableReference reference(const FlowFile& flowfile) const { return read(flowfile, is_quoted_); }

  /// If there is no table for reference(), these try the other meaning of a dot. The second throws Error if there is
  /// none for that either.
  std::optional<TableDescription> find(const FlowFile& flowfile, Connection& connection) const;
  TableDescription describe(const FlowFile& flowfile, Connection& connection) const;

 private:
  TableReference read(const FlowFile& flowfile, bool is_one_name) const;

  Expression catalog_;
  Expression schema_;
  Expression name_;
  bool is_quoted_;
};

}  // namespace sluice::sql_module
