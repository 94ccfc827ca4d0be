#include <algorithm>
#include <limits>

#include <sluice/flows/modules/sql/client/value_text.hpp>
#include <sluice/flows/modules/sql/odbc/parameters.hpp>
#include <sluice/flows/modules/sql/postgresql/values.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::odbc {
namespace {

using records::Kind;
using records::Value;

constexpr std::size_t most_rows = 1000;
constexpr std::size_t most_array_bytes = mebibytes(4).bytes;

/// `2024-03-01 14:30:00.`
constexpr std::size_t whole_timestamp_letters = 20;

/// SQL Server refuses a timestamp with more digits than it has.
std::size_t fraction_digits_of(Product product) {
  if (product == Product::sql_server) return 7;
  return product == Product::oracle ? 9 : 6;
}

bool is_untyped(const Column& column) {
  return (column.type == SqlType::other || column.type == SqlType::null) && column.type_name.empty();
}

/// A text without an offset means the host's zone, whose rules the session does not have.
std::string_view postgresql_text(const Value& value, const Column& column, std::string& buffer) {
  records::Arena arena;
  const bool is_zoned_text = column.type == SqlType::timestamp_with_zone && value.kind() == Kind::string;
  const Value parsed = is_zoned_text ? from_sql_text(value.text(), column.type, arena) : Value();
  return postgresql::to_server_text(parsed.is_temporal() ? parsed : value, column, buffer);
}

}  // namespace

ParameterRows::ParameterRows(Product product, std::vector<Column> columns, bool states_types)
    : product_(product),
      columns_(std::move(columns)),
      states_types_(states_types),
      cells_(columns_.size()),
      arrays_(columns_.size()) {}

SQLSMALLINT ParameterRows::type_for(const Value& value, const Column& column, std::string_view text) const {
  const SqlType type = column.type;
  if (is_binary(type) || (value.kind() == Kind::bytes && is_untyped(column))) return SQL_VARBINARY;
  const bool is_numeric = is_number(type) || (is_untyped(column) && value.kind() == Kind::number);
  const bool is_whole = is_numeric && !is_decimal(type) && !is_floating(type) && parse_integer(text).has_value();
  if (product_ == Product::postgresql) {
    if (!states_types_ || !is_numeric || is_floating(type)) return SQL_WVARCHAR;
    if (!is_whole) return value.kind() == Kind::number ? SQL_NUMERIC : SQL_WVARCHAR;
    const std::int64_t number = parse_integer(text).value_or(0);
    const bool is_small = number == static_cast<std::int32_t>(number) && type != SqlType::bigint;
    return is_small ? SQL_INTEGER : SQL_BIGINT;
  }
  if (product_ == Product::sqlite || product_ == Product::mysql) return is_whole ? SQL_BIGINT : SQL_WVARCHAR;
  if (is_whole && product_ != Product::oracle) return SQL_BIGINT;
  if (!value.is_temporal() || type == SqlType::timestamp_with_zone || type == SqlType::time_with_zone) {
    return SQL_WVARCHAR;
  }
  // As text, a date would be read by the session's language. ODBC's type for a time has no fraction.
  if (type == SqlType::date || (is_untyped(column) && value.kind() == Kind::date)) return SQL_TYPE_DATE;
  const bool has_both = type == SqlType::timestamp || (is_untyped(column) && value.kind() == Kind::timestamp);
  return has_both ? SQL_TYPE_TIMESTAMP : SQL_WVARCHAR;
}

void ParameterRows::encode(const Value& value, const Column& column, Cell& cell) const {
  cell.type = SQL_UNKNOWN_TYPE;
  cell.bytes = {};
  if (value.is_null()) return;
  std::string_view text = product_ == Product::postgresql ? postgresql_text(value, column, cell.buffer)
                                                          : to_sql_text(value, column.type, cell.buffer);
  const bool takes_digit =
      is_number(column.type) || (product_ != Product::postgresql && (is_boolean(column.type) || is_untyped(column)));
  if (takes_digit && (value.kind() == Kind::boolean || is_boolean(column.type))) {
    if (equals_ignoring_case(text, "true")) text = "1";
    if (equals_ignoring_case(text, "false")) text = "0";
  }
  cell.type = type_for(value, column, text);
  if (cell.type == SQL_VARBINARY) {
    cell.bytes = text;
    return;
  }
  if (cell.type == SQL_TYPE_TIMESTAMP) text = text.substr(0, whole_timestamp_letters + fraction_digits_of(product_));
  if (value.kind() == Kind::bytes && !is_valid_utf8(text)) {
    throw Refusal("bytes that are not UTF-8 cannot be written to a column of text", "22021");
  }
  // psqlODBC would cut the text there.
  if (product_ == Product::postgresql && text.find('\0') != std::string_view::npos) postgresql::refuse_nul(column);
  cell.wide.clear();
  append_wide(text, cell.wide);
  cell.bytes = {reinterpret_cast<const char*>(cell.wide.data()), cell.wide.size() * sizeof(SQLWCHAR)};
}

bool ParameterRows::add(std::span<const Value> row) {
  std::size_t row_room = 0;
  for (std::size_t index = 0; index < cells_.size(); ++index) {
    Cell& cell = cells_[index];
    const Array& array = arrays_[index];
    encode(row[index], columns_[index], cell);
    if (cell.type != SQL_UNKNOWN_TYPE && array.type != SQL_UNKNOWN_TYPE && cell.type != array.type) return false;
    row_room += std::max(array.longest, cell.bytes.size()) + sizeof(SQLLEN);
  }
  if (size_ == most_rows || (size_ > 0 && (size_ + 1) * row_room > most_array_bytes)) return false;

  for (std::size_t index = 0; index < cells_.size(); ++index) {
    const Cell& cell = cells_[index];
    Array& array = arrays_[index];
    const bool is_null = cell.type == SQL_UNKNOWN_TYPE;
    if (!is_null) array.type = cell.type;
    array.longest = std::max(array.longest, cell.bytes.size());
    array.packed += cell.bytes;
    array.lengths.push_back(is_null ? SQL_NULL_DATA : std::ssize(cell.bytes));
  }
  ++size_;
  return true;
}

SQLSMALLINT ParameterRows::type_of(std::size_t index) const {
  if (arrays_[index].type != SQL_UNKNOWN_TYPE) return arrays_[index].type;
  return is_binary(columns_[index].type) ? SQL_VARBINARY : SQL_WVARCHAR;
}

std::vector<SQLSMALLINT> ParameterRows::types() const {
  std::vector<SQLSMALLINT> types(arrays_.size());
  for (std::size_t index = 0; index < types.size(); ++index) types[index] = type_of(index);
  return types;
}

void ParameterRows::bind(Link& link, std::size_t first) {
  for (std::size_t index = 0; index < arrays_.size(); ++index) {
    Array& array = arrays_[index];
    // Some drivers look for a terminator, even with a length.
    const std::size_t room = array.longest + sizeof(SQLWCHAR);
    if (array.spaced.empty()) {
      std::string_view rest = array.packed;
      for (const SQLLEN length : array.lengths) {
        const std::string_view bytes = rest.substr(0, std::max<SQLLEN>(length, 0));
        array.spaced.append(bytes).append(room - bytes.size(), '\0');
        rest.remove_prefix(bytes.size());
      }
      array.packed = std::string();
    }

    SQLSMALLINT type = type_of(index);
    const bool is_bytes = type == SQL_VARBINARY;
    // One size for all short values, so that the server plans the statement once.
    const std::size_t short_size = product_ == Product::oracle ? 2000 : 4000;
    SQLULEN size = std::max(short_size, is_bytes ? array.longest : array.longest / sizeof(SQLWCHAR));
    SQLSMALLINT digits = 0;
    if (type == SQL_TYPE_TIMESTAMP) {
      digits = static_cast<SQLSMALLINT>(fraction_digits_of(product_));
      size = whole_timestamp_letters + digits;
    } else if (!is_bytes && type != SQL_WVARCHAR) {
      size = type == SQL_TYPE_DATE ? 10 : std::numeric_limits<std::int64_t>::digits10 + 1;
    } else if (size > short_size && product_ == Product::sql_server) {
      size = 0;  // `max`
    } else if (size > short_size && product_ != Product::postgresql) {
      type = is_bytes ? SQL_LONGVARBINARY : SQL_WLONGVARCHAR;
    }
    link.check(SQLBindParameter(link.statement(), static_cast<SQLUSMALLINT>(index + 1), SQL_PARAM_INPUT,
                                is_bytes ? SQL_C_BINARY : SQL_C_WCHAR, type, size, digits, &array.spaced[first * room],
                                static_cast<SQLLEN>(room), &array.lengths[first]));
  }
}

}  // namespace sluice::sql_module::odbc
