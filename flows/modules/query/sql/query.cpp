#include <algorithm>
#include <numeric>

#include <sluice/flows/modules/query/sql/database.hpp>
#include <sluice/flows/modules/query/sql/query.hpp>

namespace sluice::query_module::sql {
namespace {

/// For larger content SQLite runs in a Coroutine, so that a turn can end within a sort, and while the processor's
/// thread prints the rows of the slice before.
constexpr std::uint64_t max_inline_bytes = kibibytes(64).bytes;

/// A record with the fields of a schema, whose values are set for each row.
class ResultRecord {
 public:
  explicit ResultRecord(const records::Schema& schema) {
    members_.reserve(schema.fields().size());
    for (const records::Field& field : schema.fields()) members_.push_back({field.name, {}});
  }

  template <class ValueOf>
  const records::Record& next(ValueOf value_of) {
    record_.arena.clear();
    for (std::size_t index = 0; index < members_.size(); ++index)
      members_[index].value = value_of(index, record_.arena);
    record_.fields = records::Value::object(members_);
    ++record_.number;
    return record_;
  }

 private:
  std::vector<records::Member> members_;
  records::Record record_;
};

/// Makes the result of a query that is only a scan, on any thread.
class Projection {
 public:
  Projection(const Translation& translation, const records::Schema& schema, const records::ValueFormats& formats)
      : plan_(translation.scans.back()), evaluator_(schema, formats), result_(*translation.schema) {}

  /// Null if the record is filtered out.
  const records::Record* of(const records::Record& record) {
    if (!passes_filters(plan_, record, evaluator_)) return nullptr;
    return &result_.next(
        [&](std::size_t index, records::Arena&) { return evaluator_.evaluate(*plan_.columns[index]); });
  }

  std::uint64_t take_steps() { return evaluator_.take_steps(); }

 private:
  const ScanPlan& plan_;
  Evaluator evaluator_;
  ResultRecord result_;
};

struct ProjectedPiece final : records::PieceConsumer {
  ProjectedPiece(Projection given, records::RecordOutput& whole, std::uint64_t& all_steps)
      : projection(std::move(given)), output(whole), steps(all_steps) {}

  void take(records::Record& record) override {
    if (const records::Record* row = projection.of(record)) output.write(*row);
  }

  std::size_t held_bytes() const override { return output.held_bytes(); }

  bool commit() override {
    output.commit();
    steps += projection.take_steps();
    return true;
  }

  Projection projection;
  records::PieceOutput output;
  std::uint64_t& steps;
};

std::vector<TableSchema> schemas_of(const std::vector<Table>& tables) {
  std::vector<TableSchema> schemas;
  schemas.reserve(tables.size());
  for (const Table& table : tables) schemas.push_back({table.name, table.source->schema()});
  return schemas;
}

}  // namespace

class Query::Run {
 public:
  Run(const Statement& statement, const std::vector<Table>& tables, const Inputs& inputs)
      : statement_(statement),
        prepared_(statement.prepare(inputs, schemas_of(tables))),
        translation_(prepared_->translation),
        database_(prepared_->database.get()),
        formats_(*inputs.formats),
        bytes_(std::transform_reduce(tables.begin(), tables.end(), std::uint64_t{0}, std::plus(),
                                     [](const Table& table) { return table.bytes; })),
        budget_(bytes_) {
    readers_.reserve(tables.size());
    for (const Table& table : tables) readers_.emplace_back(table, translation_.fields[readers_.size()], budget_);
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  ~Run() {
    coroutine_.reset();
    budget_.end();
    if (database_ != nullptr) database_->reset();
    statement_.give_back(std::move(prepared_));
  }

  const records::SchemaPtr& schema() const { return translation_.schema; }
  std::uint64_t spent() const { return budget_.spent(); }

  bool advance(const Resources& resources, const Write& write, records::RecordOutput* output) {
    if (database_ != nullptr && bytes_ > max_inline_bytes && !coroutine_) coroutine_.emplace([this] { run_all(); });
    budget_.begin_slice(resources.stop, dynamic_cast<ScratchSpace*>(resources.content),
                        coroutine_ ? &*coroutine_ : nullptr);
    if (database_ == nullptr) return project(write, output);
    if (coroutine_) return run_beside(write);
    return blaming([&] {
      while (!budget_.is_slice_over()) {
        if (!step()) return false;
        write_rows(filling_, write);
      }
      return true;
    });
  }

 private:
  bool project(const Write& write, records::RecordOutput* output) {
    TableReader& reader = readers_[translation_.scans.back().table];
    if (!pass_) {
      pass_.emplace(reader);
      projection_.emplace(translation_, reader.schema(), formats_);
    }
    std::uint64_t steps = 0;
    const records::PieceConsumerFactory make_piece = [&]() -> std::unique_ptr<records::PieceConsumer> {
      if (output == nullptr) return nullptr;
      auto piece =
          std::make_unique<ProjectedPiece>(Projection(translation_, reader.schema(), formats_), *output, steps);
      return piece->output ? std::move(piece) : nullptr;
    };
    const Write take = [&](const records::Record& record) {
      if (const records::Record* row = projection_->of(record)) write(*row);
    };
    while (!budget_.is_slice_over()) {
      if (!pass_->read_some(make_piece, take)) return false;
      budget_.spend(std::exchange(steps, 0) + projection_->take_steps());
    }
    return true;
  }

  /// Adds a row to `filling_`, or returns false.
  bool step() {
    if (!run_) {
      scans_.emplace();
      for (const ScanPlan& plan : translation_.scans) {
        scans_->emplace_back(plan, database_->used_columns(scans_->size()), readers_[plan.table], formats_, budget_);
      }
      database_->start(run_.emplace(Database::Run{budget_, formats_, *scans_}), translation_.parameters);
      // Only one pass can run while a schema is a guess, so indexes are built before the passes that use them.
      for (std::size_t index = 0; index < scans_->size(); ++index) {
        if (!translation_.scans[index].join_keys.empty()) (*scans_)[index].store_rows();
      }
    }
    return database_->step(filling_);
  }

  template <class Work>
  bool blaming(Work work) {
    try {
      return work();
    } catch (const LocatedError&) {
      throw;
    } catch (const Error& error) {
      if (run_ && run_->last_record != 0) run_->last_scan->reader().blame(run_->last_record, error);
      throw;
    }
  }

  void run_all() {
    blaming([&] {
      while (step()) {
      }
      return false;
    });
  }

  bool run_beside(const Write& write) {
    std::swap(filling_, filled_);
    coroutine_->resume();
    std::exception_ptr failure;
    try {
      write_rows(filled_, write);
    } catch (...) {
      failure = std::current_exception();
    }
    const bool has_more = coroutine_->wait();
    if (failure) std::rethrow_exception(failure);
    if (!has_more) write_rows(filling_, write);
    return has_more;
  }

  void write_rows(RowBlock& block, const Write& write) {
    if (!result_) result_.emplace(*schema());
    for (std::string_view rows = block.rows(); !rows.empty();) {
      std::string_view cells = take_row(rows).cells;
      write(result_->next([&](std::size_t, records::Arena& arena) { return from_cell(take_cell(cells), arena); }));
    }
    block.clear();
  }

  const Statement& statement_;
  std::unique_ptr<Statement::Prepared> prepared_;
  const Translation& translation_;
  Database* database_;
  const records::ValueFormats& formats_;
  std::uint64_t bytes_;
  Budget budget_;
  std::vector<TableReader> readers_;

  // For a query that is only a scan.
  std::optional<TableReader::Pass> pass_;
  std::optional<Projection> projection_;

  // For any other.
  std::optional<std::deque<Scan>> scans_;
  std::optional<Database::Run> run_;
  RowBlock filling_;
  RowBlock filled_;
  std::optional<ResultRecord> result_;
  std::optional<Coroutine> coroutine_;
};

Query::Query(const Statement& statement, const std::vector<Table>& tables, const Inputs& inputs)
    : run_(std::make_unique<Run>(statement, tables, inputs)) {}

Query::~Query() = default;

const records::SchemaPtr& Query::schema() const { return run_->schema(); }
std::uint64_t Query::spent() const { return run_->spent(); }

bool Query::advance(const Resources& resources, const Write& write) { return run_->advance(resources, write, nullptr); }

bool Query::advance(const Resources& resources, records::RecordOutput& output) {
  return run_->advance(resources, [&](const records::Record& row) { output.write(row); }, &output);
}

}  // namespace sluice::query_module::sql
