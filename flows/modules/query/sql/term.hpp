#pragma once

// What the translator makes of an expression, and of a table or a query.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/query/sql/expression.hpp>

namespace sluice::query_module::sql {

struct Term;
using Terms = std::vector<Term>;

/// An interval is a number of one of these.
enum class Interval : std::uint8_t { none, millis, months };

/// A translated expression.
struct Term {
  std::string sql;
  records::Type type;
  std::string name;       ///< if it is just a column
  std::string ungrouped;  ///< a column in it that is neither grouped by nor within an aggregate

  /// If `sql` reads keys of GROUP BY from the grouped rows: the same in terms of the tables.
  std::string table_sql;

  /// The same for a scan. Null if only SQLite can compute it.
  NodePtr node;

  /// The lowest and the highest id of the tables that it may read. The first is the higher for a constant.
  std::size_t first_source = 0;
  std::size_t last_source = SIZE_MAX;

  Interval interval = Interval::none;
  std::shared_ptr<const Terms> conjuncts;    ///< if it is an AND
  std::shared_ptr<const Terms> equal_sides;  ///< if it is an `=`
  std::shared_ptr<const Terms> subtracted;   ///< both sides, if it is a `-`

  const std::string& identity() const { return table_sql.empty() ? sql : table_sql; }
  bool is_constant() const { return first_source > last_source; }
  bool is_literal() const { return node && node->kind == Node::Kind::literal; }
  bool reads_only(std::size_t source) const { return first_source >= source && last_source <= source; }

  bool is(records::TypeKind kind) const { return type.kind == kind; }
  /// Whether it has strings that are compared as numbers or booleans.
  bool has_typed_strings() const { return type.compared_as != records::TypeKind::unknown; }
  /// Whether it has both booleans and such strings.
  bool mixes_booleans() const {
    return has_typed_strings() && std::ranges::count(type.items, records::TypeKind::boolean, &records::Type::kind) > 0;
  }
  records::TypeKind compared_as() const { return has_typed_strings() ? type.compared_as : type.kind; }
  bool is_integer() const {
    return compared_as() == records::TypeKind::int32 || compared_as() == records::TypeKind::int64;
  }
  bool is_number() const {
    return compared_as() >= records::TypeKind::int32 && compared_as() <= records::TypeKind::decimal;
  }
  bool is_temporal() const { return type.kind >= records::TypeKind::date && type.kind <= records::TypeKind::timestamp; }
};

/// A translated table or query.
struct Relation {
  std::string sql;
  std::vector<records::Field> columns;
  bool is_open = false;  ///< any name is a column

  /// If this scan alone can make its rows: what it would compute for each column.
  std::optional<std::size_t> scan;
  std::vector<NodePtr> scan_columns;
};

}  // namespace sluice::query_module::sql
