#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include <sqlite3.h>

#include <sluice/flows/modules/sql/sqlite/sqlite_result.hpp>
#include <sluice/flows/modules/sql/sqlite/sqlite_values.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/spilling_list.hpp>

namespace sluice::sql_module {
namespace {

using records::Value;

/// How many rows decide the type of a column whose declaration does not.
constexpr std::uint64_t sample_rows = 1000;

/// The kinds of value that a column has in those rows.
struct Sample {
  bool has_integer = false;
  bool has_float = false;
  bool has_text = false;
  bool has_blob = false;

  void add(int kind) {
    has_integer = has_integer || kind == SQLITE_INTEGER;
    has_float = has_float || kind == SQLITE_FLOAT;
    has_text = has_text || kind == SQLITE_TEXT;
    has_blob = has_blob || kind == SQLITE_BLOB;
  }

  /// The declared type, unless it says nothing or the values contradict it.
  SqlType type_for(SqlType declared) const {
    const bool has_number = has_integer || has_float;
    if (has_blob && is_binary(declared)) return declared;
    if (has_blob && !has_number && !has_text) return SqlType::blob;
    if (is_integer(declared) && has_float && !has_integer) return SqlType::double_precision;
    const bool is_contradicted =
        is_number(declared) ? has_text && !has_number : is_binary(declared) && (has_text || has_number);
    if (declared != SqlType::other && !is_contradicted) return declared;
    if (has_text || !has_number) return SqlType::varchar;
    return has_float ? SqlType::double_precision : SqlType::bigint;
  }
};

std::string text_of(const char* text) { return text != nullptr ? decode_text(text, "UTF-8") : ""; }

class SqliteResult final : public Result {
 public:
  SqliteResult(SqliteHandle& handle, std::string_view sql, std::span<const Parameter> parameters) : handle_(handle) {
    handle_.begin_call();
    if (parameters.empty()) {
      statement_ = handle_.prepare_next(sql);
      later_sql_ = sql;
      rest_ = later_sql_;
    } else {
      statement_ = handle_.prepare_one(sql);
    }
    if (statement_) start(parameters);
  }

  const std::vector<Column>& columns() const override { return columns_; }
  std::uint64_t changed_rows() const override { return changed_rows_; }

  bool next(std::span<Value> row, records::Arena& arena) override {
    std::optional<std::string_view> bytes = rows_.next();
    if (!bytes && statement_) {
      handle_.begin_call();
      rows_.clear();
      fetch_some();
      bytes = rows_.next();
    }
    if (!bytes) return false;
    Decoder cells(*bytes);
    for (std::size_t index = 0; index < columns_.size(); ++index) row[index] = read(cells, columns_[index].type, arena);
    return true;
  }

  bool next_result() override {
    statement_.reset();
    rows_.clear();
    if (rest_.empty()) return false;
    handle_.begin_call();
    statement_ = handle_.prepare_next(rest_, true);
    if (!statement_) return false;
    start({});
    return true;
  }

 private:
  void start(std::span<const Parameter> parameters) {
    check_sqlite_parameters(statement_.get(), parameters.size());
    int index = 0;
    for (const auto& [value, type] : parameters) bind_sqlite_value(handle_, statement_.get(), ++index, value, type);
    const std::int64_t changed_before = sqlite3_total_changes64(handle_.get());

    // The columns are certain only after a step, which prepares the statement again if the schema has changed.
    has_row_ = handle_.step(statement_.get());
    describe();
    fetch_some();
    if (statement_ && handle_.blocks_writers(statement_.get())) {
      while (statement_) fetch_one();
    }
    for (std::size_t at = 0; at < columns_.size(); ++at) columns_[at].type = samples_[at].type_for(columns_[at].type);
    // After a statement that cannot change rows, SQLite still gives the count of the last one that could.
    const bool has_changed = sqlite3_total_changes64(handle_.get()) != changed_before;
    changed_rows_ = has_changed ? static_cast<std::uint64_t>(sqlite3_changes64(handle_.get())) : 0;
  }

  void describe() {
    sqlite3_stmt* const statement = statement_.get();
    columns_.clear();
    for (int index = 0; index < sqlite3_column_count(statement); ++index) {
      const char* const declaration = sqlite3_column_decltype(statement, index);
      Column& column = columns_.emplace_back(declared_sqlite_column(declaration != nullptr ? declaration : ""));
      column.name = text_of(sqlite3_column_name(statement, index));
      column.table = text_of(sqlite3_column_table_name(statement, index));
    }
    samples_.assign(columns_.size(), {});
    fetched_rows_ = 0;
  }

  void fetch_some() {
    while (statement_ && (fetched_rows_ < sample_rows || rows_.size_bytes() < SpillingList::memory_limit.bytes / 2))
      fetch_one();
  }

  /// Stores the row that the statement is at, and steps on. At the end it drops the statement.
  void fetch_one() {
    if (has_row_) {
      Encoder cells;
      cells.reserve(row_bytes_);
      for (std::size_t index = 0; index < columns_.size(); ++index) store(index, cells);
      row_bytes_ = cells.size();
      rows_.append(cells.take());
      ++fetched_rows_;
      has_row_ = handle_.step(statement_.get());
    }
    if (!has_row_) statement_.reset();
  }

  void store(std::size_t index, Encoder& cells) {
    sqlite3_value* const cell = sqlite3_column_value(statement_.get(), static_cast<int>(index));
    const int kind = sqlite3_value_type(cell);
    if (fetched_rows_ < sample_rows) samples_[index].add(kind);
    cells.number(static_cast<std::uint64_t>(kind));
    if (kind == SQLITE_INTEGER) {
      cells.integer(sqlite3_value_int64(cell));
    } else if (kind == SQLITE_FLOAT) {
      cells.ordered(std::bit_cast<std::uint64_t>(sqlite3_value_double(cell)));
    } else if (kind != SQLITE_NULL) {
      const void* const start = kind == SQLITE_TEXT ? sqlite3_value_text(cell) : sqlite3_value_blob(cell);
      const auto size = static_cast<std::size_t>(sqlite3_value_bytes(cell));
      if (cells.size() + size > records::max_record_size.bytes) {
        throw Refusal(fmt::format("a row of the result is larger than {}", to_text(records::max_record_size)));
      }
      if (start == nullptr && size > 0) throw TransientFailure("SQLite has no memory for a value of the result");
      cells.text({static_cast<const char*>(start), size});
    }
  }

  Value read(Decoder& cells, SqlType type, records::Arena& arena) const {
    switch (cells.number()) {
      case SQLITE_INTEGER:
        return from_sqlite_integer(cells.integer(), type, handle_.settings().date_unit_millis, arena);
      case SQLITE_FLOAT:
        return from_sqlite_float(std::bit_cast<double>(cells.ordered()), type, arena);
      case SQLITE_TEXT:
        return from_sqlite_text(cells.text(), type, arena);
      case SQLITE_BLOB:
        return Value::bytes(cells.text());
      default:
        return {};
    }
  }

  SqliteHandle& handle_;
  std::string later_sql_;
  std::string_view rest_;      ///< what is still to be run of `later_sql_`
  SqliteStatement statement_;  ///< null once all its rows are fetched
  bool has_row_ = false;
  std::vector<Column> columns_;
  std::vector<Sample> samples_;
  SpillingList rows_;
  std::size_t row_bytes_ = 0;
  std::uint64_t fetched_rows_ = 0;
  std::uint64_t changed_rows_ = 0;
};

}  // namespace

std::unique_ptr<Result> execute_on_sqlite(SqliteHandle& handle, std::string_view sql,
                                          std::span<const Parameter> parameters) {
  return std::make_unique<SqliteResult>(handle, sql, parameters);
}

void check_sqlite_parameters(sqlite3_stmt* statement, std::size_t count) {
  const int wanted = sqlite3_bind_parameter_count(statement);
  if (std::cmp_not_equal(wanted, count)) {
    throw Refusal(fmt::format("the statement has {} parameters, but {} values are given", wanted, count));
  }
}

}  // namespace sluice::sql_module
