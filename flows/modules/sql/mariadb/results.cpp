#include <array>
#include <optional>
#include <vector>

#include <sluice/flows/modules/sql/mariadb/results.hpp>

namespace sluice::sql_module::mariadb {
namespace {

enum class Step : std::uint8_t { done, at_end, failed };

/// The rows of a statement that was sent as text.
class TextRows {
 public:
  explicit TextRows(Session& session) : session_(session) {}

  MYSQL_STMT* statement() const { return nullptr; }

  std::span<const MYSQL_FIELD> open() {
    rows_ = session_.open_rows();
    return {mysql_fetch_fields(rows_), mysql_num_fields(rows_)};
  }

  Step fetch() {
    row_ = session_.call([&] { return mysql_fetch_row(rows_); });
    if (row_ != nullptr) {
      lengths_ = mysql_fetch_lengths(rows_);
      return Step::done;
    }
    session_.free_rows();
    return mysql_errno(session_.handle()) != 0 ? Step::failed : Step::at_end;
  }

  std::optional<std::string_view> cell(std::size_t index) const {
    return row_[index] != nullptr ? std::optional(std::string_view(row_[index], lengths_[index])) : std::nullopt;
  }

  bool advance() {
    return session_.call([&] { return mysql_next_result(session_.handle()); }) == 0;
  }

 private:
  Session& session_;
  MYSQL_RES* rows_ = nullptr;
  MYSQL_ROW row_ = nullptr;
  const unsigned long* lengths_ = nullptr;
};

/// The rows of a prepared statement, which the library converts to the same text.
class PreparedRows {
 public:
  PreparedRows(Session& session, MYSQL_STMT* statement) : session_(session), statement_(statement) {}

  MYSQL_STMT* statement() const { return statement_; }

  std::span<const MYSQL_FIELD> open() {
    cells_ = std::vector<Cell>(mysql_stmt_field_count(statement_));
    std::vector<MYSQL_BIND> binds;
    binds.reserve(cells_.size());
    for (Cell& cell : cells_) binds.push_back(cell.bind(cell.room));
    if (mysql_stmt_bind_result(statement_, binds.data()) != 0) session_.fail(statement_);
    return {mariadb_stmt_fetch_fields(statement_), cells_.size()};
  }

  Step fetch() {
    long_values_.clear();
    const int status = session_.call([&] { return mysql_stmt_fetch(statement_); });
    if (status == MYSQL_NO_DATA) return Step::at_end;
    return status == 0 || status == MYSQL_DATA_TRUNCATED ? Step::done : Step::failed;
  }

  std::optional<std::string_view> cell(std::size_t index) {
    Cell& cell = cells_[index];
    if (cell.is_null != 0) return std::nullopt;
    if (cell.length <= cell.room.size()) return std::string_view(cell.room.data(), cell.length);
    std::vector<char>& whole = long_values_.emplace_back(cell.length);
    MYSQL_BIND bind = cell.bind(whole);
    if (mysql_stmt_fetch_column(statement_, &bind, static_cast<unsigned>(index), 0) != 0) session_.fail(statement_);
    return std::string_view(whole.data(), whole.size());
  }

  bool advance() {
    session_.retire_last_statement();  // the library has overwritten what it knew of the first result
    return session_.call([&] { return mysql_stmt_next_result(statement_); }) == 0;
  }

 private:
  struct Cell {
    MYSQL_BIND bind(std::span<char> buffer) {
      MYSQL_BIND bind{};
      bind.buffer_type = MYSQL_TYPE_STRING;
      bind.buffer = buffer.data();
      bind.buffer_length = buffer.size();
      bind.length = &length;
      bind.is_null = &is_null;
      return bind;
    }

    std::array<char, 512> room{};  ///< enough for any number, which the library would round to fit
    unsigned long length = 0;
    my_bool is_null = 0;
  };

  Session& session_;
  MYSQL_STMT* statement_;
  std::vector<Cell> cells_;
  std::vector<std::vector<char>> long_values_;
};

template <class Rows>
class StreamedResult final : public Result {
 public:
  StreamedResult(Session& session, const ValueCodec& codec, Rows rows)
      : session_(session), codec_(codec), rows_(std::move(rows)) {
    start();
  }

  ~StreamedResult() override {
    if (has_rows_ || has_more_) session_.drop_results([this] { return fetch() || next_result(); });
  }

  const std::vector<Column>& columns() const override { return columns_; }
  std::uint64_t changed_rows() const override { return changed_rows_; }

  bool next(std::span<records::Value> row, records::Arena& arena) override {
    if (!fetch()) return false;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const std::optional<std::string_view> text = rows_.cell(index);
      row[index] = text ? codec_.decode(*text, columns_[index], arena) : records::Value();
    }
    return true;
  }

  bool next_result() override {
    while (has_rows_) fetch();
    if (!has_more_) return false;
    if (!rows_.advance()) fail();
    start();
    return true;
  }

 private:
  void start() {
    columns_.clear();
    has_rows_ = mysql_field_count(session_.handle()) != 0;
    has_more_ = mysql_more_results(session_.handle()) != 0;
    changed_rows_ = has_rows_ ? 0 : mysql_affected_rows(session_.handle());
    if (!has_rows_) return;
    for (const MYSQL_FIELD& field : rows_.open()) columns_.push_back(codec_.describe(field));
  }

  bool fetch() {
    if (!has_rows_) return false;
    const Step step = rows_.fetch();
    if (step == Step::done) return true;
    if (step == Step::failed) fail();
    has_rows_ = false;
    has_more_ = mysql_more_results(session_.handle()) != 0;
    return false;
  }

  [[noreturn]] void fail() {
    has_rows_ = has_more_ = false;
    session_.fail(rows_.statement());
  }

  Session& session_;
  const ValueCodec& codec_;
  Rows rows_;
  std::vector<Column> columns_;
  std::uint64_t changed_rows_ = 0;
  bool has_rows_ = false;
  bool has_more_ = false;
};

}  // namespace

std::unique_ptr<Result> execute_text(Session& session, const ValueCodec& codec, std::string_view sql) {
  session.send(sql);
  return std::make_unique<StreamedResult<TextRows>>(session, codec, TextRows(session));
}

std::unique_ptr<Result> execute_prepared(Session& session, const ValueCodec& codec, std::string_view sql,
                                         std::span<BoundValue> values) {
  std::vector<MYSQL_BIND> binds;
  std::size_t bytes = 0;
  for (BoundValue& value : values) {
    binds.push_back(value.bind());
    bytes += value.request_bytes();
  }
  session.check_request_size(bytes);
  MYSQL_STMT* const statement = session.prepare(sql, values.size());
  const unsigned no_array = 0;
  mysql_stmt_attr_set(statement, STMT_ATTR_ARRAY_SIZE, &no_array);
  if (mysql_stmt_bind_param(statement, binds.data()) != 0) session.fail(statement);
  if (session.call([&] { return mysql_stmt_execute(statement); }) != 0) session.fail(statement);
  return std::make_unique<StreamedResult<PreparedRows>>(session, codec, PreparedRows(session, statement));
}

}  // namespace sluice::sql_module::mariadb
