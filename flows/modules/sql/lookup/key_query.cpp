#include <algorithm>
#include <array>
#include <cctype>

#include <sluice/flows/modules/sql/lookup/key_query.hpp>
#include <sluice/flows/modules/sql/statement/sql_tokens.hpp>
#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/sdk/records.hpp>

namespace sluice::sql_module {
namespace {

using records::DecimalNumber;
using records::Value;

/// The SQL states for text that is no value of a type, for a number that is out of range, and for a bad character.
constexpr auto bad_value_states = std::to_array<std::string_view>({"22P02", "22018", "22003", "22021"});
constexpr std::int64_t max_integer_digits = 19;

/// A bare word such as `current_user` would not name a column. So it is quoted, in the letter case that the database
/// would have given it.
Identifier as_name(Identifier name, const Connection& connection) {
  const Product product = connection.product();
  if (product == Product::other && !is_sql_keyword(name.text)) return name;
  if (name.sql(connection) == name.text && (product == Product::postgresql || product == Product::oracle)) {
    for (char& c : name.text) {
      const auto byte = static_cast<unsigned char>(c);
      c = static_cast<char>(product == Product::oracle ? std::toupper(byte) : std::tolower(byte));
    }
  }
  name.is_quoted = true;
  return name;
}

std::string table_sql(const Connection& connection, const LookupNames& table) {
  if (table.is_sql) return table.text;
  TableReference reference = TableReference::parse("", "", table.text);
  reference.name = as_name(reference.name, connection);
  return reference.sql(connection);
}

std::string columns_sql(const Connection& connection, const LookupNames& columns) {
  const std::string_view text = trim(columns.text);
  if (text.empty() || text == "*") return "*";
  if (columns.is_sql) return std::string(text.substr(0, text.find_last_not_of(", ") + 1));
  std::string sql;
  for (const Identifier& name : Identifier::parse_list(text)) {
    sql += (sql.empty() ? "" : ", ") + as_name(name, connection).sql(connection);
  }
  return sql.empty() ? "*" : sql;
}

/// `7` for `7.0`, and nothing for a key that is no whole number.
std::optional<std::string> as_integer(std::string_view key) {
  const std::optional<DecimalNumber> number = DecimalNumber::parse(key);
  const bool is_whole = number && number->fraction_digits() == 0 && number->whole_digits() <= max_integer_digits;
  return is_whole ? std::optional(number->plain()) : std::nullopt;
}

bool has_limit_clause(Product product) {
  return product == Product::postgresql || product == Product::mysql || product == Product::sqlite;
}

}  // namespace

KeyQuery::KeyQuery(const Connection& connection, const LookupNames& table, const LookupNames& columns,
                   std::string_view key_column)
    : product_(connection.product()) {
  // MySQL compares a number with `1x` as with 1, and with `x` as with 0, so the key's type has to be known.
  const std::string key_last = product_ == Product::mysql ? fmt::format(", {}", key_column) : "";
  // In an SQLite column without a type, the number 1 does not equal the text `1`.
  const std::string_view comparison = product_ == Product::sqlite ? "IN (?, ?)" : "= ?";
  select_ = fmt::format("SELECT {}{} FROM {} WHERE {} {}", columns_sql(connection, columns), key_last,
                        table_sql(connection, table), key_column, comparison);
  sql_ = has_limit_clause(product_) ? select_ + " LIMIT 1" : select_;
}

std::optional<Value> KeyQuery::find(Connection& connection, std::string_view key, records::Arena& arena) {
  try {
    return ask(connection, key, arena);
  } catch (const Refusal& refusal) {
    if (!blames_key(connection, refusal, key)) throw;
  }
  const std::optional<std::string> integer = as_integer(key);
  return integer && *integer != key ? find(connection, *integer, arena) : std::nullopt;
}

std::optional<Value> KeyQuery::ask(Connection& connection, std::string_view key, records::Arena& arena) {
  const bool is_sqlite = product_ == Product::sqlite;
  const bool is_integer = is_sqlite && as_integer(key) == key;
  const std::array<Parameter, 2> keys{{{Value::string(key)}, {is_integer ? Value::number(key) : Value::string(key)}}};
  const std::unique_ptr<Result> result = connection.execute(sql_, std::span(keys).first(is_sqlite ? 2 : 1));

  std::span<const Column> columns = result->columns();
  row_.resize(columns.size());
  record_.arena.clear();
  if (!result->next(row_, record_.arena)) return std::nullopt;
  bool is_match = true;
  if (product_ == Product::mysql) {
    is_match = !is_number(columns.back().type) || DecimalNumber::parse(trim(key));
    columns = columns.first(columns.size() - 1);
  }
  schema_of(columns).convert(row_, record_);
  const Value row = arena.keep(record_.fields);
  // A driver may have to cancel a result that is dropped before its end.
  if (has_limit_clause(product_)) result->next(row_, record_.arena);
  return is_match ? std::optional(row) : std::nullopt;
}

/// The fault may lie in a row of a view instead. If so, a query that reads no row is not refused.
bool KeyQuery::blames_key(Connection& connection, const Refusal& refusal, std::string_view key) const {
  if (std::ranges::count(bad_value_states, refusal.sql_state()) == 0) return false;
  try {
    const Parameter parameter{Value::string(key)};
    connection.run(select_ + " AND 1 = 0", {&parameter, 1});
    return false;
  } catch (const Refusal& again) {
    return again.sql_state() == refusal.sql_state();
  }
}

const ResultSchema& KeyQuery::schema_of(std::span<const Column> columns) {
  const auto is_same = [](const Column& one, const Column& other) {
    return one.name == other.name && one.type == other.type;
  };
  if (!schema_ || !std::ranges::equal(columns, columns_, is_same)) {
    columns_.assign(columns.begin(), columns.end());
    schema_.emplace(columns, SchemaOptions{.product = product_});
  }
  return *schema_;
}

}  // namespace sluice::sql_module
