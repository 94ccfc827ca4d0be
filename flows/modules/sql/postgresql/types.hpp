#pragma once

// PostgreSQL's types, as JDBC's.

#include <functional>
#include <map>
#include <optional>
#include <string>

#include <sluice/flows/modules/sql/postgresql/session.hpp>

namespace sluice::sql_module::postgresql {

/// A domain is described as its base type.
struct Type {
  std::string name;  ///< an array's is its element's, after an underscore
  SqlType sql_type = SqlType::other;
  SqlType element_type = SqlType::other;
  char delimiter = ',';  ///< between an array's elements

  // What a domain adds.
  int modifier = -1;
  bool is_not_null = false;
  bool has_default = false;

  /// `column_modifier` has the size, or is negative.
  Column column(std::string column_name, int column_modifier, std::size_t money_scale) const;
};

/// Knows the usual types, and looks up the others once. Not thread-safe.
class TypeCatalog {
 public:
  /// Returns nothing if it cannot ask just now.
  using Query = std::function<std::optional<Rows>(const std::string& sql)>;

  /// A type that it cannot look up is read as text.
  Type find(Oid oid, const Query& query);

 private:
  std::optional<Type> look_up(Oid oid, const Query& query);

  std::map<Oid, Type> known_;
};

/// The type to declare for a parameter, or zero to leave it to the server.
Oid parameter_type(const Column& column, const Settings& settings);

inline constexpr Oid text_oid = 25;

inline bool is_money(const Column& column) { return column.type_name == "money" || column.type_name == "_money"; }

}  // namespace sluice::sql_module::postgresql
