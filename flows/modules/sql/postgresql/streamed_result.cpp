#include <utility>

#include <sluice/flows/modules/sql/postgresql/result_columns.hpp>
#include <sluice/flows/modules/sql/postgresql/streamed_result.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::postgresql {
namespace {

class StreamedResult final : public Result {
 public:
  StreamedResult(Session& session, const CallLimits& limits, TypeCatalog& types, SideConnection& side,
                 ResultSizes& sizes)
      : session_(session), limits_(limits), types_(types), side_(side), sizes_(sizes) {}
  StreamedResult(const StreamedResult&) = delete;
  StreamedResult& operator=(const StreamedResult&) = delete;
  ~StreamedResult() override {
    if (!is_finished_) session_.abandon_command();
  }

  void start() {
    fetch();
    if (ahead_) open_statement();
  }

  const std::vector<Column>& columns() const override { return columns_.columns; }
  std::uint64_t changed_rows() const override { return changed_rows_; }

  bool next(std::span<records::Value> row, records::Arena& arena) override {
    session_.start_call(limits_);
    if (!advance()) return false;
    sizes_.note_rows(++rows_);
    for (std::size_t index = 0; index < columns_.readers.size(); ++index) {
      const int column = static_cast<int>(index);
      const auto size = static_cast<std::size_t>(PQgetlength(row_.get(), 0, column));
      row[index] = size == 0 && PQgetisnull(row_.get(), 0, column) != 0
                       ? records::Value()
                       : columns_.readers[index].read({PQgetvalue(row_.get(), 0, column), size}, arena);
    }
    return true;
  }

  bool next_result() override {
    session_.start_call(limits_);
    while (advance()) continue;
    if (!ahead_) return false;
    open_statement();
    return true;
  }

 private:
  void fetch() {
    is_finished_ = true;  // an error ends the command too
    ahead_ = session_.next_result();
    is_finished_ = !ahead_;
  }

  /// Moves to the statement's next row. At its end it reads on, because a commit can still fail after the last.
  bool advance() {
    row_.reset();
    if (!std::exchange(has_rows_, false)) return false;
    if (!ahead_) fetch();
    if (!ahead_) return false;
    row_ = std::move(ahead_);
    has_rows_ = PQresultStatus(row_.get()) == PGRES_SINGLE_TUPLE;
    if (!has_rows_) fetch();
    return has_rows_;
  }

  void open_statement() {
    columns_ = ResultColumns(*ahead_, session_, types_, side_);
    changed_rows_ = static_cast<std::uint64_t>(parse_integer(PQcmdTuples(ahead_.get())).value_or(0));
    has_rows_ = true;
    if (PQresultStatus(ahead_.get()) != PGRES_SINGLE_TUPLE) advance();
  }

  Session& session_;
  const CallLimits& limits_;
  TypeCatalog& types_;
  SideConnection& side_;
  ResultSizes& sizes_;

  ResultColumns columns_;
  std::uint64_t changed_rows_ = 0;
  std::uint64_t rows_ = 0;
  ResultPtr row_;    ///< what the last values point into
  ResultPtr ahead_;  ///< read, and not yet used
  bool has_rows_ = false;
  bool is_finished_ = false;
};

}  // namespace

std::unique_ptr<Result> read_results(Session& session, const CallLimits& limits, TypeCatalog& types,
                                     SideConnection& side, ResultSizes& sizes) {
  auto result = std::make_unique<StreamedResult>(session, limits, types, side, sizes);
  result->start();
  return result;
}

}  // namespace sluice::sql_module::postgresql
