#include <algorithm>
#include <array>
#include <vector>

#include <sluice/flows/modules/sql/client/value_text.hpp>
#include <sluice/flows/modules/sql/odbc/results.hpp>
#include <sluice/flows/sdk/calendar.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::odbc {
namespace {

constexpr std::size_t most_batch_bytes = kibibytes(128).bytes;

// The drivers' own types.
constexpr int sql_server_xml = -152;
constexpr int sql_server_time = -154;
constexpr int sql_server_timestamp_offset = -155;
constexpr int db2_blob = -98;
constexpr int db2_clob = -99;
constexpr int db2_decimal_float = -360;

// clang-format off
SqlType type_by_number(std::int64_t odbc_type) {
  switch (odbc_type) {
    case SQL_CHAR: case SQL_VARCHAR: case SQL_LONGVARCHAR: case SQL_BINARY: case SQL_VARBINARY: case SQL_LONGVARBINARY:
    case SQL_BIT: case SQL_TINYINT: case SQL_SMALLINT: case SQL_INTEGER: case SQL_BIGINT: case SQL_NUMERIC:
    case SQL_DECIMAL: case SQL_REAL: case SQL_FLOAT: case SQL_DOUBLE: case SQL_TYPE_DATE: case SQL_TYPE_TIME:
    case SQL_TYPE_TIMESTAMP: case static_cast<int>(SqlType::boolean):
      return static_cast<SqlType>(odbc_type);  // JDBC has these numbers from ODBC
    case SQL_WCHAR: return SqlType::character;
    case SQL_WVARCHAR: return SqlType::varchar;
    case SQL_WLONGVARCHAR: case sql_server_xml: case db2_clob: return SqlType::longvarchar;
    case SQL_DATE: return SqlType::date;
    case SQL_TIME: case sql_server_time: return SqlType::time;
    case SQL_TIMESTAMP: return SqlType::timestamp;
    case sql_server_timestamp_offset: return SqlType::timestamp_with_zone;
    case db2_blob: return SqlType::blob;
    case db2_decimal_float: return SqlType::decimal;
    default: return SqlType::other;
  }
}
// clang-format on

/// Some rows of a result, as text.
struct Batch {
  static constexpr std::size_t null = std::string::npos;

  std::size_t held_bytes() const { return bytes.size() + lengths.size() * sizeof(std::size_t); }

  std::string bytes;
  std::vector<std::size_t> lengths;
  bool is_last = false;
  bool has_next_result = false;  ///< known with the last batch
};

struct Start {
  std::vector<Column> columns;
  std::uint64_t changed_rows = 0;
  Batch rows;
};

Column describe_column(Link& link, SQLUSMALLINT number) {
  constexpr SQLSMALLINT most_letters = 1024;
  WideText wide(most_letters + 1, 0);
  SQLSMALLINT length = 0;
  SQLSMALLINT type = 0;
  SQLULEN size = 0;
  SQLSMALLINT digits = 0;
  SQLSMALLINT nullable = SQL_NULLABLE;
  link.check(SQLDescribeColW(link.statement(), number, wide_data(wide), most_letters, &length, &type, &size, &digits,
                             &nullable));
  Column column{.precision = static_cast<std::uint32_t>(size),
                .scale = static_cast<std::uint32_t>(std::max<SQLSMALLINT>(digits, 0)),
                .is_nullable = nullable != SQL_NO_NULLS};
  append_utf8(until_null(wide), column.name);

  const auto read_text = [&](SQLUSMALLINT field, std::string& text) {
    wide.front() = 0;
    SQLColAttributeW(link.statement(), number, field, wide.data(), most_letters * sizeof(SQLWCHAR), &length, nullptr);
    append_utf8(until_null(wide), text);
  };
  const Product product = link.dialect().product;
  read_text(SQL_DESC_TYPE_NAME, column.type_name);
  // psqlODBC would query the catalog for it.
  if (product != Product::postgresql) read_text(SQL_DESC_BASE_TABLE_NAME, column.table);
  set_type(column, type, product);
  SQLLEN is_unsigned = SQL_FALSE;
  if (is_integer(column.type))
    SQLColAttributeW(link.statement(), number, SQL_DESC_UNSIGNED, nullptr, 0, nullptr, &is_unsigned);
  column.is_unsigned = is_unsigned == SQL_TRUE;
  return column;
}

/// Appends a value in pieces, and returns false for a null.
template <class Text>
bool read_value(Link& link, SQLUSMALLINT number, SQLSMALLINT c_type, Text& out) {
  using Letter = typename Text::value_type;
  std::array<Letter, 8192> piece;  // not cleared, which would take longer than most values do
  const std::size_t room = piece.size() - (c_type == SQL_C_BINARY ? 0 : 1);
  for (;;) {
    SQLLEN rest = 0;
    const SQLRETURN status =
        link.check(SQLGetData(link.statement(), number, c_type, piece.data(), sizeof piece, &rest));
    if (status == SQL_NO_DATA) return true;
    if (rest == SQL_NULL_DATA) return false;
    const std::size_t letters = static_cast<std::size_t>(rest) / sizeof(Letter);
    const bool is_last = rest != SQL_NO_TOTAL && letters <= room;
    out.append(piece.data(), is_last ? letters : room);
    if (is_last) return true;
    if (out.size() > records::max_record_size.bytes) {
      link.free_statement();
      throw Refusal(fmt::format("a row of the result is larger than {}", to_text(records::max_record_size)), "54000");
    }
  }
}

/// SQL Server's drivers print 17 digits, and not the fewest that stand for the number.
template <class Number>
bool read_floating(Link& link, SQLUSMALLINT number, SQLSMALLINT c_type, std::string& out) {
  Number value = 0;
  SQLLEN size = 0;
  link.check(SQLGetData(link.statement(), number, c_type, &value, sizeof value, &size));
  if (size != SQL_NULL_DATA) out += fmt::format("{}", value);
  return size != SQL_NULL_DATA;
}

bool read_cell(Link& link, SQLUSMALLINT number, const Column& column, WideText& wide, std::string& out) {
  const SqlType type = column.type;
  if (is_binary(type)) return read_value(link, number, SQL_C_BINARY, out);
  if (is_floating(type) && link.dialect().product == Product::sql_server) {
    return type == SqlType::real ? read_floating<float>(link, number, SQL_C_FLOAT, out)
                                 : read_floating<double>(link, number, SQL_C_DOUBLE, out);
  }
  if (type == SqlType::timestamp_with_zone && link.dialect().session_offset) {
    if (!read_value(link, number, SQL_C_CHAR, out)) return false;
    if (!out.ends_with(" BC"))
      time::append_offset(*link.dialect().session_offset, time::OffsetLayout::colon_seconds, out);
    return true;
  }
  if (is_number(type) || is_boolean(type) || is_timestamp(type)) return read_value(link, number, SQL_C_CHAR, out);
  wide.clear();
  if (!read_value(link, number, SQL_C_WCHAR, wide)) return false;
  const std::size_t start = out.size();
  append_utf8(wide, out);
  // psqlODBC turns the server's small letters into capitals.
  if (column.type_name == "uuid") out.replace(start, out.size(), ascii_lower_case(std::string_view(out).substr(start)));
  return true;
}

Batch fetch_batch(Link& link, const std::vector<Column>& columns) {
  Batch batch;
  WideText wide;
  while (batch.held_bytes() < most_batch_bytes) {
    if (columns.empty() || link.check(SQLFetch(link.statement())) == SQL_NO_DATA) {
      batch.is_last = true;
      batch.has_next_result = link.check(SQLMoreResults(link.statement())) != SQL_NO_DATA;
      if (!batch.has_next_result) link.free_statement();
      break;
    }
    for (std::size_t index = 0; index < columns.size(); ++index) {
      const std::size_t start = batch.bytes.size();
      const bool has_value = read_cell(link, static_cast<SQLUSMALLINT>(index + 1), columns[index], wide, batch.bytes);
      batch.lengths.push_back(has_value ? batch.bytes.size() - start : Batch::null);
    }
  }
  return batch;
}

Start read_start(Link& link) {
  Start start;
  SQLSMALLINT count = 0;
  link.check(SQLNumResultCols(link.statement(), &count));
  for (SQLSMALLINT number = 1; number <= count; ++number) start.columns.push_back(describe_column(link, number));
  SQLLEN changed = 0;
  if (count == 0 && SQL_SUCCEEDED(SQLRowCount(link.statement(), &changed)) && changed > 0) start.changed_rows = changed;
  start.rows = fetch_batch(link, start.columns);
  return start;
}

class OdbcResult final : public Result {
 public:
  OdbcResult(Worker& worker, const CallLimits& limits, StartStatement start)
      : worker_(worker), limits_(limits), start_(std::make_shared<StartStatement>(std::move(start))) {
    current_ = worker.run(limits, [start = start_, timeout = limits.timeout](Link& link) {
      link.new_statement(timeout);
      link.check((*start)(link));
      return read_start(link);
    });
  }

  ~OdbcResult() override {
    if (!current_.rows.is_last || current_.rows.has_next_result) {
      worker_.clean_up([start = start_](Link& link) { link.free_statement(); });
    }
  }

  const std::vector<Column>& columns() const override { return current_.columns; }
  std::uint64_t changed_rows() const override { return current_.changed_rows; }

  bool next(std::span<records::Value> row, records::Arena& arena) override {
    while (cell_ == current_.rows.lengths.size()) {
      if (current_.rows.is_last) return false;
      fetch();
    }
    for (std::size_t index = 0; index < current_.columns.size(); ++index) {
      const std::size_t length = current_.rows.lengths[cell_++];
      row[index] = {};
      if (length == Batch::null) continue;
      row[index] = from_sql_text({current_.rows.bytes.data() + offset_, length}, current_.columns[index].type, arena);
      offset_ += length;
    }
    return true;
  }

  bool next_result() override {
    // A statement may yet fail among its rows.
    while (!current_.rows.is_last) fetch();
    cell_ = current_.rows.lengths.size();
    if (!current_.rows.has_next_result) return false;
    current_ = worker_.run(limits_, [start = start_](Link& link) { return read_start(link); });
    cell_ = offset_ = 0;
    return true;
  }

 private:
  void fetch() {
    current_.rows = worker_.run(
        limits_, [start = start_, columns = current_.columns](Link& link) { return fetch_batch(link, columns); });
    cell_ = offset_ = 0;
  }

  Worker& worker_;
  const CallLimits& limits_;
  std::shared_ptr<StartStatement> start_;  ///< each job has it too, since it owns what is bound to the statement
  Start current_;
  std::size_t cell_ = 0;
  std::size_t offset_ = 0;
};

}  // namespace

std::unique_ptr<Result> start_result(Worker& worker, const CallLimits& limits, StartStatement start) {
  return std::make_unique<OdbcResult>(worker, limits, std::move(start));
}

void set_type(Column& column, std::int64_t odbc_type, Product product) {
  std::string& name = column.type_name;
  name = ascii_lower_case(name);
  if (const std::size_t open = name.find('('); open != std::string::npos) {
    name.erase(open, std::min(name.find(')', open), name.size()) - open + 1);
  }
  if (constexpr std::string_view counting = " identity"; name.ends_with(counting)) {
    name.resize(name.size() - counting.size());
    column.has_default = true;
  }
  column.type = type_by_number(odbc_type);
  const bool is_text =
      column.type == SqlType::character || column.type == SqlType::varchar || column.type == SqlType::longvarchar;
  if (name == "timestamptz" || name == "datetimeoffset" || name == "timestamp with time zone") {
    column.type = SqlType::timestamp_with_zone;
  } else if (name == "timetz") {
    column.type = SqlType::time_with_zone;
  } else if (product == Product::postgresql && name.starts_with('_')) {
    column.type = SqlType::array;  // only SQLColumns() gives such a name, so a result has an array as its text
  } else if (product == Product::postgresql && is_text && name != "varchar" && name != "bpchar" && name != "char") {
    column.type = name == "numeric" ? SqlType::numeric : (name == "text" ? SqlType::varchar : SqlType::other);
    column.precision = column.scale = 0;
  } else if (product == Product::oracle && name == "number" && is_floating(column.type)) {
    column.type = SqlType::numeric;  // it has no precision, and up to 38 digits
    column.precision = column.scale = 0;
  }
}

}  // namespace sluice::sql_module::odbc
