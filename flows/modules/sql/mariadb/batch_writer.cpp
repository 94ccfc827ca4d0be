#include <algorithm>
#include <bit>
#include <cctype>
#include <optional>
#include <vector>

#include <mysqld_error.h>

#include <sluice/flows/modules/sql/client/sql_scanner.hpp>
#include <sluice/flows/modules/sql/mariadb/batch_writer.hpp>
#include <sluice/flows/modules/sql/mariadb/results.hpp>

namespace sluice::sql_module::mariadb {
namespace {

constexpr std::size_t most_batch_bytes = mebibytes(1).bytes;
/// Of one statement. The protocol allows 65,535, but the server holds half a kilobyte for each.
constexpr std::size_t most_placeholders = 8192;
constexpr std::size_t nowhere = std::string_view::npos;

/// A statement's code in upper case, with blanks for its comments and quoted text, so that positions stay the same.
class StatementCode {
 public:
  explicit StatementCode(std::string_view sql) {
    for (const SqlSpan& span : scan_sql(sql, Product::mysql)) {
      if (span.kind == SqlSpan::Kind::code || span.kind == SqlSpan::Kind::placeholder) {
        for (const char letter : span.text)
          code_ += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
      } else {
        code_.append(span.text.size(), ' ');
      }
    }
  }

  bool is_insert() const { return (starts_with("INSERT") || starts_with("REPLACE")) && !reads_rows(); }
  bool is_plain_write() const {
    return is_insert() || ((starts_with("UPDATE") || starts_with("DELETE")) && !reads_rows());
  }

  /// The start and end of the one bracket after VALUES, if it has all the placeholders.
  std::optional<std::pair<std::size_t, std::size_t>> values_row() const {
    constexpr std::string_view keyword = "VALUES";
    const std::size_t word = is_insert() ? find_word(keyword) : nowhere;
    const std::size_t start = word == nowhere ? nowhere : code_.find_first_not_of(blanks, word + keyword.size());
    if (start == nowhere || code_[start] != '(' || code_.find('?') < start) return std::nullopt;
    std::size_t end = start + 1;
    for (int depth = 1; depth > 0; ++end) {
      if (end == code_.size()) return std::nullopt;
      depth += code_[end] == '(' ? 1 : (code_[end] == ')' ? -1 : 0);
    }
    const std::size_t next = code_.find_first_not_of(blanks, end);
    if (code_.find('?', end) != nowhere || (next != nowhere && code_[next] == ',')) return std::nullopt;
    return std::pair(start, end);
  }

 private:
  static constexpr std::string_view blanks = " \t\r\n";

  bool is_name_letter(std::size_t at) const {
    return at < code_.size() && (std::isalnum(static_cast<unsigned char>(code_[at])) != 0 || code_[at] == '_');
  }
  std::size_t find_word(std::string_view word) const {
    std::size_t at = code_.find(word);
    while (at != nowhere && (is_name_letter(at - 1) || is_name_letter(at + word.size()))) at = code_.find(word, at + 1);
    return at;
  }
  bool starts_with(std::string_view word) const { return find_word(word) == code_.find_first_not_of(blanks); }
  /// In a batch, a subquery might not see the rows before.
  bool reads_rows() const { return find_word("SELECT") != nowhere || find_word("RETURNING") != nowhere; }

  std::string code_;
};

bool can_bind_arrays(Session& session) {
  unsigned long capabilities = 0;
  session.call([&] {
    return mariadb_get_infov(session.handle(), MARIADB_CONNECTION_EXTENDED_SERVER_CAPABILITIES, &capabilities);
  });
  return session.options().binds_arrays && (capabilities & (MARIADB_CLIENT_STMT_BULK_OPERATIONS >> 32U)) != 0;
}

class BatchWriter final : public RowWriter {
 public:
  BatchWriter(Session& session, const ValueCodec& codec, std::string_view sql, std::span<const Column> columns)
      : session_(session), codec_(codec), sql_(sql), columns_(columns.begin(), columns.end()) {
    if (columns.empty()) return;
    const StatementCode code(sql);
    binds_arrays_ = code.is_plain_write() && can_bind_arrays(session);
    values_row_ = code.values_row();
  }

  void add(std::span<const records::Value> row) override {
    std::size_t row_bytes = 1;
    row_.resize(columns_.size());
    buffers_.resize(columns_.size());
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      row_[index] = codec_.encode(row[index], columns_[index], buffers_[index]);
      row_bytes += row_[index].request_bytes();
    }
    session_.check_request_size(row_bytes);
    const std::size_t most_bytes = std::min(most_batch_bytes, session_.most_request_bytes() / 2);
    if (bytes_ + row_bytes > most_bytes) flush();
    if (row_bytes > most_bytes) return execute(sql_, row_);  // without a copy

    for (BoundValue& value : row_) {
      if (!value.bytes.empty()) value.bytes = texts_.keep(value.bytes);
      values_.push_back(value);
    }
    bytes_ += row_bytes;
    ++row_count_;
  }

  void flush() override {
    const std::size_t count = std::exchange(row_count_, 0);
    for (std::size_t first = 0; first < count;) first += send_some(first, count - first);
    values_.clear();
    texts_.clear();
    bytes_ = 0;
  }

 private:
  /// One parameter of many rows, as the library takes it.
  struct Array {
    const BoundValue* example = nullptr;  ///< the first that is not null
    std::vector<std::uint64_t> bits;
    std::vector<const char*> starts;
    std::vector<unsigned long> lengths;
    std::vector<char> indicators;
  };

  std::span<BoundValue> rows(std::size_t first, std::size_t count) {
    return std::span(values_).subspan(first * columns_.size(), count * columns_.size());
  }

  /// Returns how many of the rows it has sent.
  std::size_t send_some(std::size_t first, std::size_t count) {
    if (count > 1 && binds_arrays_) return send_arrays(first, count);
    if (count > 1 && values_row_) return send_values(first, count);
    execute(sql_, rows(first, 1));
    return 1;
  }

  void execute(std::string_view sql, std::span<BoundValue> values) {
    const std::unique_ptr<Result> result = execute_prepared(session_, codec_, sql, values);
    for (bool has_result = true; has_result;) has_result = result->next_result();
  }

  std::size_t send_values(std::size_t first, std::size_t count) {
    const auto [start, end] = *values_row_;
    const std::size_t fitting =
        std::min(most_placeholders / columns_.size(), session_.most_request_bytes() / 2 / (sql_.size() + 1));
    // Powers of two, so that few statements are ever prepared.
    count = std::bit_floor(std::clamp<std::size_t>(fitting, 1, count));
    std::string sql = sql_.substr(0, end);
    for (std::size_t row = 1; row < count; ++row) sql.append(",").append(sql_, start, end - start);
    execute(sql.append(sql_, end), rows(first, count));
    return count;
  }

  /// All values of an array have one type, so this stops before a row that has another.
  std::size_t fill(std::vector<Array>& arrays, std::size_t first, std::size_t count) {
    for (std::size_t taken = 0; taken < count; ++taken) {
      const std::span<const BoundValue> row = rows(first + taken, 1);
      for (std::size_t index = 0; index < row.size(); ++index) {
        const BoundValue& value = row[index];
        Array& array = arrays[index];
        if (!value.is_null()) {
          if (array.example == nullptr) array.example = &value;
          if (array.example->type != value.type || array.example->is_unsigned != value.is_unsigned) return taken;
        }
        array.bits.push_back(value.bits);
        array.starts.push_back(value.bytes.empty() ? "" : value.bytes.data());
        array.lengths.push_back(value.bytes.size());
        array.indicators.push_back(value.is_null() ? STMT_INDICATOR_NULL : STMT_INDICATOR_NONE);
      }
    }
    return count;
  }

  std::size_t send_arrays(std::size_t first, std::size_t count) {
    std::vector<Array> arrays(columns_.size());
    const auto size = static_cast<unsigned>(fill(arrays, first, count));
    std::vector<MYSQL_BIND> binds;
    for (Array& array : arrays) {
      BoundValue example = array.example != nullptr ? *array.example : BoundValue{.type = MYSQL_TYPE_STRING};
      MYSQL_BIND& bind = binds.emplace_back(example.bind());
      bind.buffer =
          example.has_bits() ? static_cast<void*>(array.bits.data()) : static_cast<void*>(array.starts.data());
      bind.length = array.lengths.data();
      bind.u.indicator = array.indicators.data();
    }
    MYSQL_STMT* const statement = session_.prepare(sql_, columns_.size());
    mysql_stmt_attr_set(statement, STMT_ATTR_ARRAY_SIZE, &size);
    if (mysql_stmt_bind_param(statement, binds.data()) != 0) session_.fail(statement);
    if (session_.call([&] { return mysql_stmt_execute(statement); }) == 0) return size;
    if (mysql_stmt_errno(statement) != ER_UNSUPPORTED_PS) session_.fail(statement);
    // The server has run none of it. An UPDATE of several tables is such a statement.
    binds_arrays_ = false;
    session_.retire_last_statement();
    return 0;
  }

  Session& session_;
  const ValueCodec& codec_;
  std::string sql_;
  std::vector<Column> columns_;
  bool binds_arrays_ = false;
  std::optional<std::pair<std::size_t, std::size_t>> values_row_;

  std::vector<BoundValue> row_;
  std::vector<std::string> buffers_;

  // The batch.
  std::vector<BoundValue> values_;
  records::Arena texts_;
  std::size_t row_count_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

std::unique_ptr<RowWriter> make_batch_writer(Session& session, const ValueCodec& codec, std::string_view sql,
                                             std::span<const Column> columns) {
  return std::make_unique<BatchWriter>(session, codec, sql, columns);
}

}  // namespace sluice::sql_module::mariadb
