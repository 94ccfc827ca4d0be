#include <algorithm>
#include <atomic>
#include <utility>

#include <sluice/flows/modules/sql/odbc/psqlodbc_cursor.hpp>
#include <sluice/flows/modules/sql/statement/sql_tokens.hpp>

namespace sluice::sql_module::odbc {
namespace {

constexpr std::size_t rows_per_page = 250;

/// A result that is dropped early leaves its cursor open until the caller's transaction ends, so each has its own name.
std::string new_cursor_name() {
  static std::atomic<std::uint64_t> count = 0;
  return fmt::format("sluice_rows_{}", ++count);
}

class CursorResult final : public Result {
 public:
  CursorResult(Connection& connection, ExecuteDirectly execute)
      : connection_(connection), execute_(std::move(execute)) {}

  ~CursorResult() override {
    page_.reset();
    if (has_own_transaction_) connection_.rollback();
  }

  void start(std::string_view sql, std::span<const Parameter> parameters) {
    if (!connection_.is_in_transaction()) {
      connection_.begin();
      has_own_transaction_ = true;
    }
    execute_(fmt::format("DECLARE {} NO SCROLL CURSOR FOR {}", name_, sql), parameters);
    fetch_page();
    columns_ = page_->columns();
  }

  const std::vector<Column>& columns() const override { return columns_; }
  std::uint64_t changed_rows() const override { return 0; }

  bool next(std::span<records::Value> row, records::Arena& arena) override {
    while (page_ && !page_->next(row, arena)) rows_of_page_ == rows_per_page ? fetch_page() : finish();
    ++rows_of_page_;
    return page_ != nullptr;
  }

  /// The query may yet fail among its rows, or call a function that changes something.
  bool next_result() override {
    if (!page_) return false;
    page_.reset();
    execute_(fmt::format("MOVE ALL FROM {}", name_), {});
    finish();
    return false;
  }

 private:
  void fetch_page() {
    page_.reset();
    page_ = execute_(fmt::format("FETCH {} FROM {}", rows_per_page, name_), {});
    rows_of_page_ = 0;
  }

  void finish() {
    page_.reset();
    // END is a commit that the server's log tells from that of a batch.
    execute_(has_own_transaction_ ? "END" : "CLOSE " + name_, {});
    if (std::exchange(has_own_transaction_, false)) connection_.commit();
  }

  Connection& connection_;
  const ExecuteDirectly execute_;
  const std::string name_ = new_cursor_name();
  bool has_own_transaction_ = false;
  std::vector<Column> columns_;
  std::unique_ptr<Result> page_;  ///< null after the last row
  std::size_t rows_of_page_ = 0;  ///< read so far
};

}  // namespace

bool allows_cursor(std::string_view sql) {
  std::vector<SqlToken> tokens = tokenize_sql(sql, Product::postgresql);
  std::erase_if(tokens, [](const SqlToken& token) { return token.is_sign("("); });
  while (!tokens.empty() && tokens.back().kind == SqlToken::Kind::semicolon) tokens.pop_back();
  if (tokens.empty() || !tokens.front().is({"select", "with", "values", "table"})) return false;
  const bool is_with = tokens.front().is({"with"});
  return std::ranges::none_of(tokens, [&](const SqlToken& token) {
    return token.kind == SqlToken::Kind::semicolon || token.is({"into"}) || (is_with && token.is({"update", "delete"}));
  });
}

std::unique_ptr<Result> select_by_cursor(Connection& connection, ExecuteDirectly execute, std::string_view sql,
                                         std::span<const Parameter> parameters) {
  auto result = std::make_unique<CursorResult>(connection, std::move(execute));
  result->start(sql, parameters);
  return result;
}

}  // namespace sluice::sql_module::odbc
