#pragma once

// What a database says of its tables and of the columns of a result. All are plain values.

#include <cstdint>
#include <string>
#include <vector>

namespace sluice::sql_module {

/// The kind of server behind a connection, whichever driver reaches it. MariaDB counts as `mysql`.
enum class Product : std::uint8_t { postgresql, mysql, sqlite, sql_server, oracle, other };

/// The numbers are those of java.sql.Types, which flows put into `sql.args.N.type`.
// clang-format off
enum class SqlType : std::int16_t {
  null = 0, other = 1111, array = 2003,
  bit = -7, boolean = 16,
  tinyint = -6, smallint = 5, integer = 4, bigint = -5,
  real = 7, floating = 6, double_precision = 8, numeric = 2, decimal = 3,
  character = 1, varchar = 12, longvarchar = -1, nchar = -15, nvarchar = -9, longnvarchar = -16,
  clob = 2005, nclob = 2011, xml = 2009,
  binary = -2, varbinary = -3, longvarbinary = -4, blob = 2004,
  date = 91, time = 92, timestamp = 93, time_with_zone = 2013, timestamp_with_zone = 2014,
};
// clang-format on

inline bool is_boolean(SqlType type) { return type == SqlType::bit || type == SqlType::boolean; }
inline bool is_integer(SqlType type) {
  return type == SqlType::tinyint || type == SqlType::smallint || type == SqlType::integer || type == SqlType::bigint;
}
inline bool is_floating(SqlType type) {
  return type == SqlType::real || type == SqlType::floating || type == SqlType::double_precision;
}
inline bool is_decimal(SqlType type) { return type == SqlType::numeric || type == SqlType::decimal; }
inline bool is_number(SqlType type) { return is_integer(type) || is_floating(type) || is_decimal(type); }
inline bool is_binary(SqlType type) {
  return type == SqlType::binary || type == SqlType::varbinary || type == SqlType::longvarbinary ||
         type == SqlType::blob;
}
inline bool is_timestamp(SqlType type) { return type == SqlType::timestamp || type == SqlType::timestamp_with_zone; }

struct Column {
  std::string name;                       ///< in a result, its label
  SqlType type = SqlType::other;          ///< JSON, uuids and the like are `other`
  std::string type_name;                  ///< the database's own, in lower case and without a size: `jsonb`
  SqlType element_type = SqlType::other;  ///< of an array
  std::uint32_t precision = 0;            ///< digits or characters; zero if the type states none
  std::uint32_t scale = 0;                ///< digits after the point
  bool is_unsigned = false;
  bool is_nullable = true;
  std::string table;  ///< in a result, the table that it comes from, if the driver is told

  // Known only for the columns of a table.
  bool has_default = false;  ///< a value that counts up by itself is one too
  bool is_computed = false;  ///< no value may be written to it
};

/// The parts are as the database spells them, without quotes. An empty catalog or schema is the connection's own.
struct TableName {
  std::string catalog;
  std::string schema;
  std::string name;

  auto operator<=>(const TableName&) const = default;
};

struct TableDescription {
  TableName name;
  std::vector<Column> columns;
  std::vector<std::string> primary_key;
  bool is_transactional = true;  ///< false if a rollback does not undo writes to it, as with MyISAM
};

/// What to list. The patterns are SQL's, with `%` and `_`. Whatever is empty matches all.
struct TableFilter {
  std::string catalog;
  std::string schema_pattern;
  std::string name_pattern;
  std::vector<std::string> types;
};

struct ListedTable {
  TableName name;    ///< with the parts that JDBC gives for that database
  std::string type;  ///< as JDBC names it: `TABLE`, `VIEW`, `SYSTEM TABLE`
  std::string remarks;
};

}  // namespace sluice::sql_module
