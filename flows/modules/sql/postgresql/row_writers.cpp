#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <sluice/flows/modules/sql/client/insert_statement.hpp>
#include <sluice/flows/modules/sql/postgresql/row_writers.hpp>
#include <sluice/flows/modules/sql/postgresql/statement.hpp>
#include <sluice/flows/modules/sql/postgresql/types.hpp>
#include <sluice/flows/modules/sql/postgresql/values.hpp>

namespace sluice::sql_module::postgresql {
namespace {

using records::Value;

/// How much is gathered before it goes to the socket. The kernel's buffers keep the server busy meanwhile.
constexpr std::size_t chunk_bytes = kibibytes(64).bytes;

/// libpq shows an error only at the end of a COPY, so a new one starts after this much.
constexpr std::size_t copy_statement_bytes = mebibytes(16).bytes;

/// Up to here, INSERTs in one round trip are quicker than COPY in three.
constexpr std::size_t max_held_rows = 32;

class PipelineWriter final : public RowWriter {
 public:
  PipelineWriter(Session& session, const CallLimits& limits, std::string_view sql, std::span<const Column> columns)
      : session_(session), limits_(limits), statements_(sql, {columns.begin(), columns.end()}, session.settings()) {}

  void add(std::span<const Value> row) override {
    session_.start_call(limits_);
    if (statements_.is_script()) {
      statements_.run(session_, row);
      session_.finish_command();
      return;
    }
    if (!std::exchange(is_open_, true)) statements_.start_pipeline(session_);
    unsent_bytes_ += statements_.add(session_, row);
    if (unsent_bytes_ < chunk_bytes) return;
    unsent_bytes_ = 0;
    session_.drain_output();
  }

  void flush() override {
    if (!std::exchange(is_open_, false)) return;
    unsent_bytes_ = 0;
    session_.start_call(limits_);
    session_.finish_command();
  }

 private:
  Session& session_;
  const CallLimits& limits_;
  Statements statements_;
  bool is_open_ = false;
  std::size_t unsent_bytes_ = 0;
};

/// Writes COPY's text format. A chunk may end anywhere in a row, so a value of any size needs no more memory.
class CopyWriter final : public RowWriter {
 public:
  CopyWriter(Session& session, const CallLimits& limits, std::string sql, std::span<const Column> columns)
      : session_(session), limits_(limits), sql_(std::move(sql)), columns_(columns.begin(), columns.end()) {}

  void add(std::span<const Value> row) override {
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const Value& value = row[index];
      const Column& column = columns_[index];
      if (value.is_null()) {
        append("\\N");
      } else if (is_binary(column.type)) {
        append("\\\\x");
        append_slices(to_server_text(value, column, buffer_), write_hex);
      } else {
        const bool is_own_text = value.kind() == records::Kind::string || value.kind() == records::Kind::number;
        append_slices(is_own_text ? value.text() : to_server_text(value, column, buffer_),
                      [&](std::string_view text, char* out) { return write_escaped(text, column, out); });
      }
      *end_++ = '\t';
      if (index + 1 == columns_.size()) end_[-1] = '\n';
      if (is_full()) send();
    }
    ++rows_;
    if (sent_bytes_ >= copy_statement_bytes) flush();
  }

  void flush() override {
    if (end_ != chunk_.get()) send();
    if (sent_bytes_ == 0) return;
    sent_bytes_ = 0;
    rows_before_ = rows_;
    session_.start_call(limits_);
    session_.finish_copy();
  }

 private:
  static constexpr std::size_t slice_bytes = kibibytes(8).bytes;
  /// A slice may double, and has a prefix and a separator.
  static constexpr std::size_t capacity = chunk_bytes + 2 * slice_bytes + 8;

  static char* write_escaped(std::string_view text, const Column& column, char* out) {
    for (char c : text) {
      if (static_cast<unsigned char>(c) <= '\r' || c == '\\') [[unlikely]] {
        if (c == '\0') refuse_nul(column);
        if (c == '\\' || c == '\t' || c == '\n' || c == '\r') *out++ = '\\';
        c = c == '\t' ? 't' : (c == '\n' ? 'n' : (c == '\r' ? 'r' : c));
      }
      *out++ = c;
    }
    return out;
  }

  bool is_full() const { return end_ >= chunk_.get() + chunk_bytes; }
  void append(std::string_view mark) { end_ = std::ranges::copy(mark, end_).out; }

  template <class Write>
  void append_slices(std::string_view text, Write write) {
    for (; text.size() > slice_bytes; text.remove_prefix(slice_bytes)) {
      end_ = write(text.substr(0, slice_bytes), end_);
      if (is_full()) send();
    }
    end_ = write(text, end_);
  }

  void send() {
    const std::string_view data(chunk_.get(), std::exchange(end_, chunk_.get()));
    session_.start_call(limits_);
    if (sent_bytes_ == 0) session_.start_copy(sql_, PGRES_COPY_IN, {.rows_before = rows_before_});
    sent_bytes_ += data.size();
    session_.send_copy_data(data);
  }

  Session& session_;
  const CallLimits& limits_;
  std::string sql_;
  std::vector<Column> columns_;
  std::string buffer_;
  std::unique_ptr<char[]> chunk_ = std::make_unique_for_overwrite<char[]>(capacity);
  char* end_ = chunk_.get();
  std::size_t sent_bytes_ = 0;  ///< in the open COPY, if there is one
  std::uint64_t rows_ = 0;
  std::uint64_t rows_before_ = 0;
};

/// Holds the first rows back, and chooses the way once it knows whether there are many.
class InsertWriter final : public RowWriter {
 public:
  InsertWriter(Session& session, const CallLimits& limits, std::string_view table, std::span<const std::string> names,
               std::span<const Column> columns)
      : session_(session),
        limits_(limits),
        table_(table),
        names_(names.begin(), names.end()),
        columns_(columns.begin(), columns.end()) {}

  void add(std::span<const Value> row) override {
    if (chosen_ == nullptr && (held_.size() == max_held_rows || arena_.held_bytes() > chunk_bytes || is_large(row))) {
      if (!can_copy_) can_copy_ = can_copy();
      choose(*can_copy_ ? copy_writer() : pipeline_writer());
    }
    if (chosen_ != nullptr) return chosen_->add(row);
    const std::span<Value> copy = held_.emplace_back(arena_.make<Value>(row.size()));
    std::ranges::transform(row, copy.begin(), [&](const Value& value) { return arena_.keep(value); });
  }

  void flush() override {
    if (!held_.empty()) choose(pipeline_writer());
    if (chosen_ != nullptr) std::exchange(chosen_, nullptr)->flush();
  }

 private:
  static bool is_large(std::span<const Value> row) {
    return std::ranges::any_of(row, [](const Value& value) { return value.text().size() > chunk_bytes; });
  }

  void choose(RowWriter& writer) {
    chosen_ = &writer;
    for (const std::span<Value> row : std::exchange(held_, {})) writer.add(row);
    arena_.clear();
  }

  /// COPY ignores rules and GENERATED ALWAYS, refuses most views and row-level security, and cannot cast to `money`.
  bool can_copy() {
    if (names_.empty() || !session_.is_postgresql() || std::ranges::any_of(columns_, is_money)) return false;
    std::vector<Value> names(names_.size());
    std::ranges::transform(names_, names.begin(), Value::string);
    std::string buffer;
    const std::string name_array(to_server_text(Value::array(names), {.type = SqlType::array}, buffer));
    session_.start_call(limits_);
    return !session_
                .query(
                    "SELECT FROM pg_catalog.pg_class c WHERE oid = pg_catalog.to_regclass($1) "
                    "AND relkind IN ('r', 'p') AND NOT relhasrules AND NOT pg_catalog.row_security_active(oid) "
                    "AND NOT EXISTS (SELECT FROM pg_catalog.pg_attribute, pg_catalog.unnest($2::text[]) AS given "
                    "WHERE attrelid = c.oid AND attidentity = 'a' "
                    "AND attname = (pg_catalog.parse_ident(given))[1]::name)",
                    {table_, name_array})
                .empty();
  }

  RowWriter& copy_writer() {
    if (!copy_writer_) {
      const std::string sql = fmt::format("COPY {} ({}) FROM STDIN", table_, fmt::join(names_, ", "));
      copy_writer_ = std::make_unique<CopyWriter>(session_, limits_, sql, columns_);
    }
    return *copy_writer_;
  }

  RowWriter& pipeline_writer() {
    if (!pipeline_writer_) {
      const std::string sql =
          names_.empty() ? fmt::format("INSERT INTO {} DEFAULT VALUES", table_) : insert_statement(table_, names_);
      pipeline_writer_ = make_pipeline_writer(session_, limits_, sql, columns_);
    }
    return *pipeline_writer_;
  }

  Session& session_;
  const CallLimits& limits_;
  std::string table_;
  std::vector<std::string> names_;
  std::vector<Column> columns_;

  records::Arena arena_;
  std::vector<std::span<Value>> held_;
  std::optional<bool> can_copy_;
  std::unique_ptr<RowWriter> copy_writer_;
  std::unique_ptr<RowWriter> pipeline_writer_;
  RowWriter* chosen_ = nullptr;  ///< until the next flush
};

}  // namespace

std::unique_ptr<RowWriter> make_pipeline_writer(Session& session, const CallLimits& limits, std::string_view sql,
                                                std::span<const Column> columns) {
  return std::make_unique<PipelineWriter>(session, limits, sql, columns);
}

std::unique_ptr<RowWriter> make_insert_writer(Session& session, const CallLimits& limits, std::string_view table,
                                              std::span<const std::string> names, std::span<const Column> columns) {
  return std::make_unique<InsertWriter>(session, limits, table, names, columns);
}

}  // namespace sluice::sql_module::postgresql
