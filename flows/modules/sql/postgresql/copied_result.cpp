#include <algorithm>
#include <utility>

#include <sluice/flows/modules/sql/postgresql/copied_result.hpp>
#include <sluice/flows/modules/sql/postgresql/result_columns.hpp>
#include <sluice/flows/modules/sql/statement/sql_tokens.hpp>

namespace sluice::sql_module::postgresql {
namespace {

constexpr std::size_t max_sql_bytes = 65'536;

bool is_lone_select(std::string_view sql) {
  if (sql.size() > max_sql_bytes || sql.find_first_of(std::string_view(";?\0", 3)) != std::string_view::npos) {
    return false;
  }
  const std::vector<SqlToken> tokens = tokenize_sql(sql, Product::postgresql);
  return !tokens.empty() && tokens.front().is({"select"});
}

/// Undoes the escapes of COPY's text format, in place. The server writes no numeric ones.
std::string_view unescape(std::span<char> cell) {
  constexpr std::string_view letters = "bfnrtv";
  constexpr std::string_view controls = "\b\f\n\r\t\v";
  std::size_t size = 0;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    const bool is_escape = cell[at] == '\\' && at + 1 < cell.size();
    const std::size_t control = is_escape ? letters.find(cell[++at]) : std::string_view::npos;
    cell[size++] = control != std::string_view::npos ? controls[control] : cell[at];
  }
  return {cell.data(), size};
}

class CopiedResult final : public Result {
 public:
  CopiedResult(Session& session, const CallLimits& limits, ResultColumns columns, ResultSizes& sizes)
      : session_(session), limits_(limits), columns_(std::move(columns)), sizes_(sizes) {}
  CopiedResult(const CopiedResult&) = delete;
  CopiedResult& operator=(const CopiedResult&) = delete;
  ~CopiedResult() override {
    if (!is_finished_) session_.abandon_command();
  }

  void start() {
    fetch();
    is_ahead_ = true;
  }

  const std::vector<Column>& columns() const override { return columns_.columns; }
  std::uint64_t changed_rows() const override { return 0; }

  bool next(std::span<records::Value> row, records::Arena& arena) override {
    session_.start_call(limits_);
    if (!std::exchange(is_ahead_, false)) fetch();
    if (is_finished_) return false;

    const std::string_view line(row_.bytes.get(), row_.size - 1);  // without its newline
    std::size_t start = 0;
    std::size_t escape = line.find('\\');
    for (std::size_t index = 0; index < columns_.readers.size(); ++index) {
      if (start > line.size()) throw TransientFailure("the columns of the query changed as it began");
      const std::size_t end = std::min(line.find('\t', start), line.size());
      std::string_view cell = line.substr(start, end - start);
      const bool is_null = escape < end && cell == "\\N";
      if (escape < end) {
        cell = unescape({row_.bytes.get() + start, cell.size()});
        escape = line.find('\\', end);
      }
      row[index] = is_null ? records::Value() : columns_.readers[index].read(cell, arena);
      start = end + 1;
    }
    if (start <= line.size()) throw TransientFailure("the columns of the query changed as it began");
    return true;
  }

  bool next_result() override {
    session_.start_call(limits_);
    is_ahead_ = false;
    while (!is_finished_) fetch();
    return false;
  }

 private:
  void fetch() {
    if (std::exchange(is_finished_, true)) return;  // an error ends the command too
    row_ = session_.next_copy_row();
    if (!row_.bytes) return session_.finish_command();
    is_finished_ = false;
    sizes_.note_rows(++rows_);
  }

  Session& session_;
  const CallLimits& limits_;
  const ResultColumns columns_;
  ResultSizes& sizes_;

  CopyRow row_;  ///< what the last values point into
  std::uint64_t rows_ = 0;
  bool is_ahead_ = false;  ///< `row_` has not been used yet
  bool is_finished_ = false;
};

}  // namespace

std::unique_ptr<Result> select_by_copy(std::string_view sql, Session& session, const CallLimits& limits,
                                       TypeCatalog& types, SideConnection& side, ResultSizes& sizes) {
  if (!session.is_postgresql() || !is_lone_select(sql)) return nullptr;
  // The server parses it alone first, so errors are about the user's own text, and it cannot close the parenthesis.
  const ResultPtr description = session.describe(std::string(sql));
  if (!description || PQnfields(description.get()) == 0) return nullptr;
  ResultColumns columns(*description, session, types, side);
  session.start_copy(fmt::format("COPY ({}\n) TO STDOUT", sql), PGRES_COPY_OUT);
  auto result = std::make_unique<CopiedResult>(session, limits, std::move(columns), sizes);
  result->start();
  return result;
}

}  // namespace sluice::sql_module::postgresql
