#include <algorithm>
#include <chrono>

#include <sluice/flows/modules/sql/statement/sql_tokens.hpp>
#include <sluice/flows/modules/sql/statement/statement_shape.hpp>
#include <sluice/flows/modules/sql/write/flowfile_records.hpp>
#include <sluice/flows/modules/sql/write/record_transaction.hpp>
#include <sluice/flows/modules/sql/write/table_cache.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

using records::Value;

constexpr AttributeKey type_attribute = "statement.type";

/// Bounds how long a change of a table goes unnoticed if it causes no error, as a new primary key may not.
constexpr auto max_description_age = std::chrono::minutes(1);
constexpr std::size_t max_statements_per_table = 64;

/// Consecutive records with the same SQL share one RowWriter, even across flowfiles.
class RecordTransaction final : public TransactionWriter {
 public:
  RecordTransaction(const TransactionSink& sink, std::string_view task_id, const PutRecordSettings& settings)
      : TransactionWriter(sink, task_id),
        settings_(settings),
        tables_(settings.cache_size),
        records_(*settings.reader, settings.type_path || settings.data_path) {}

 private:
  void begin_batch() override {
    ++batch_;
    flowfiles_ = 0;
    first_.reset();
  }

  bool joins_batch(const FlowFile& flowfile, Connection& /*connection*/, Step& /*step*/) override {
    const CachedTable* table = tables_.find(key_of(flowfile));
    if (table != nullptr && !table->description.is_transactional) return false;
    return settings_.command || !equals_ignoring_case(flowfile.get(type_attribute).view, "SQL");
  }

  void write_flowfile(const FlowFile& flowfile, Connection& connection, Step& step) override {
    step_ = &step;
    if (++flowfiles_ == 1) {
      connection_ = &connection;
      first_ = flowfile;
      const TimePoint oldest = step.environment().now() - max_description_age;
      tables_.forget([&](const CachedTable& it) { return settings_.cache_size == 0 || it.described_at < oldest; });
    }
    try {
      write_records(flowfile);
    } catch (const Error&) {
      if (!restart_for_altered_table()) throw;
      write_records(flowfile);
    }
  }

  void flush(Step& step) override {
    step_ = &step;
    try {
      flush_rows();
    } catch (const Error&) {
      if (!restart_for_altered_table()) throw;
      write_records(*first_);
      flush_rows();
    }
  }

  void release_connection() override {
    rows_.reset();
    statement_.reset();
    pending_rows_ = 0;
    records_.close();
  }

  /// After an error, which an old description of a table may have caused. The engine writes a larger batch again in any
  /// case, but would refuse a flowfile that is alone.
  bool restart_for_altered_table() {
    const CachedTable* cached = flowfiles_ == 1 ? tables_.find(key_of(*first_)) : nullptr;
    const auto old = cached != nullptr && cached->batch != batch_ ? std::optional(*cached) : std::nullopt;
    tables_.forget([&](const CachedTable& table) { return table.batch != batch_; });
    return old && restart_transaction() && !old->is_described_by(describe(*first_).description);
  }

  void write_records(const FlowFile& flowfile) {
    AttributeValue::Buffer buffer;
    const FlowFileCommand command =
        settings_.command ? *settings_.command : FlowFileCommand::parse(flowfile.get(type_attribute).text(buffer));
    const bool is_sql = command.kind == FlowFileCommand::Kind::sql;
    if (command.kind == FlowFileCommand::Kind::type_by_record && !settings_.type_path) {
      throw Error("the flowfile asks for a Statement Type Record Path, which is not set");
    }
    // Such SQL may commit, after which the flowfiles before it could not be written again.
    if (is_sql) end_batch();

    for (const StatementTemplate& statement : settings_.before) {
      // It may have made the table anew, or have chosen another schema for its name.
      if (!run(statement, flowfile).only_changes_rows) tables_.forget([](const CachedTable&) { return true; });
      resume_transaction();
    }
    if (!is_sql) find_table(flowfile);
    try {
      records_.open(flowfile, *step_);
      is_sql ? run_sql_fields(flowfile) : add_rows(flowfile, command);
    } catch (const PendingRowRefusal&) {
      throw;
    } catch (const Error& error) {
      const std::string location = records_.location();
      if (location.empty()) throw;
      throw Error("{}: {}", location, error.what());
    }
    for (const StatementTemplate& statement : settings_.after) {
      if (run(statement, flowfile).transaction == StatementShape::Transaction::none) {
        write_without_undo("a statement of Post-Processing SQL ends the transaction", *step_);
      }
    }
  }

  StatementShape run(const StatementTemplate& statement, const FlowFile& flowfile) {
    using enum StatementShape::Transaction;
    const Product product = connection_->product();
    statement.bind(flowfile, product, bound_);
    if (tokenize_sql(bound_.sql, product).empty()) return {};
    StatementShape shape = StatementShape::of(bound_.sql, product);
    const bool can_undo_ddl = product == Product::postgresql || product == Product::sqlite;
    if (shape.transaction == none || (shape.transaction == own && !can_undo_ddl)) {
      if (flowfiles_ > 1) throw Error("the statement cannot share a transaction with other flowfiles");
      end_batch();
    }
    flush_rows();
    connection_->run(bound_.sql, bound_.parameters);
    return shape;
  }

  void run_sql_fields(const FlowFile& flowfile) {
    const std::string field = settings_.sql_field.text(flowfile);
    if (field.empty()) throw Error("the statement type is SQL, but Field Containing SQL names no field");
    tables_.forget([](const CachedTable& /*table*/) { return true; });
    while (const records::Record* record = records_.next()) {
      const Value* sql = record->fields.find(field);
      if (sql == nullptr || trim(sql->text()).empty()) throw Error("there is no SQL in the field {}", quote(field));
      for (const std::string& statement : settings_.allows_several_statements
                                              ? split_statements(sql->text(), connection_->product())
                                              : std::vector{std::string(sql->text())}) {
        connection_->run(statement);
        notice_early_commit(*step_);
      }
    }
  }

  // Tables and their statements.

  const std::string& key_of(const FlowFile& flowfile) {
    key_ = database_name();
    settings_.table.append_key(flowfile, key_);
    return key_;
  }

  void find_table(const FlowFile& flowfile) {
    table_ = tables_.find(key_of(flowfile));
    if (table_ == nullptr) describe(flowfile);
    if (!table_->description.is_transactional) {
      write_without_undo(fmt::format("the table {} has no transactions", quote(table_->description.name.name)), *step_);
    }
  }

  CachedTable& describe(const FlowFile& flowfile) {
    flush_rows();
    CachedTable table{settings_.table.describe(flowfile, *connection_), step_->environment().now(), batch_};
    CachedTable* const old = tables_.find(key_of(flowfile));
    if (old != nullptr && old->is_described_by(table.description)) table.statements = std::move(old->statements);
    table_ = &tables_.put(key_, std::move(table));
    return *table_;
  }

  const std::shared_ptr<const RowStatement>& statement_for(const RowShape& shape) {
    auto& known = table_->statements;
    const auto found = std::find_if(known.rbegin(), known.rend(), [&](const auto& it) { return it->has_shape(shape); });
    if (found != known.rend()) return *found;
    if (known.size() == max_statements_per_table) known.erase(known.begin());
    known.push_back(std::make_shared<RowStatement>(table_->description, shape, settings_.rules, *connection_));
    for (const std::string& warning : known.back()->warnings()) step_->log(LogLevel::warn, warning);
    return known.back();
  }

  /// Makes `statement_` and `rows_` those for records with these fields.
  void use_statement(StatementType type, std::span<const std::string_view> fields, const FlowFile& flowfile) {
    const Expression& keys = type == StatementType::remove ? settings_.delete_keys : settings_.update_keys;
    const RowShape shape{type, fields, type == StatementType::insert ? "" : trim(keys.text(flowfile, buffer_))};
    const auto* statement = &statement_for(shape);
    if ((*statement)->ignores_fields() && table_->batch != batch_) {
      describe(flowfile);  // the column may be new
      statement = &statement_for(shape);
    }
    if (*statement == statement_) return;
    if (!statement_ || !statement_->has_sql_of(**statement)) {
      flush_rows();
      rows_.reset();
      rows_ = (*statement)->open(*connection_);
    }
    statement_ = *statement;
  }

  // Rows.

  void add_rows(const FlowFile& flowfile, FlowFileCommand command) {
    const std::string_view limit = settings_.max_rows.text(flowfile, buffer_);
    max_rows_ = parse_integer(trim(limit)).value_or(-1);
    if (max_rows_ < 0) throw Error("Maximum Batch Size is {}, and must be 0 or more", quote(limit));

    if (command.kind == FlowFileCommand::Kind::one_type && !settings_.data_path) {
      while (records::Record* record = records_.next()) {
        if (records_.number() == 1) use_statement(command.type, records_.names(), flowfile);
        add_row(record->fields, record->arena);
      }
      return;
    }
    const records::Type whole = records::record_type(records_.schema());
    while (records::Record* record = records_.next()) {
      const records::PathSubject subject(record->fields, &whole, record->arena);
      if (command.kind != FlowFileCommand::Kind::one_type)
        command.type = statement_type_in(subject, *settings_.type_path);
      for (const NestedRow& row : settings_.data_path ? rows_in(subject, *settings_.data_path)
                                                      : std::vector<NestedRow>{{record->fields, whole.record.get()}}) {
        use_statement(command.type,
                      row.schema != nullptr ? names_of(row.schema->fields()) : names_of(row.fields.members()),
                      flowfile);
        add_row(row.fields, record->arena);
      }
    }
  }

  void add_row(const Value& fields, records::Arena& arena) {
    statement_->bind(fields, arena, row_);
    if (pending_rows_++ == 0) first_pending_ = records_.number();
    last_pending_ = records_.number();
    naming_pending_rows([&] { rows_->add(row_); });
    // Ending a COPY would only make the server wait for the next.
    if (pending_rows_ >= max_rows_ && max_rows_ > 0 && !is_copy()) flush_rows();
  }

  bool is_copy() const {
    return statement_->type() == StatementType::insert && connection_->product() == Product::postgresql;
  }

  void flush_rows() {
    if (pending_rows_ == 0) return;
    naming_pending_rows([&] { rows_->flush(); });
    pending_rows_ = 0;
  }

  /// The refusal of some row that the database had not yet confirmed.
  class PendingRowRefusal : public Error {
   public:
    using Error::Error;
  };

  /// The numbers make sense for a flowfile that is alone in its batch, as is each that is finally refused.
  template <class Work>
  void naming_pending_rows(const Work& work) {
    try {
      work();
    } catch (const Refusal& refusal) {
      if (first_pending_ == last_pending_) throw PendingRowRefusal("record {}: {}", last_pending_, refusal.what());
      throw PendingRowRefusal("one of the records {} to {}: {}", first_pending_, last_pending_, refusal.what());
    }
  }

  const PutRecordSettings& settings_;
  TableCache tables_;
  FlowFileRecords records_;
  std::string key_;
  std::string buffer_;
  BoundStatement bound_;
  std::vector<Value> row_;

  // The current batch.
  std::uint64_t batch_ = 0;
  std::size_t flowfiles_ = 0;
  std::optional<FlowFile> first_;
  Connection* connection_ = nullptr;
  std::shared_ptr<const RowStatement> statement_;
  std::unique_ptr<RowWriter> rows_;
  std::int64_t pending_rows_ = 0;
  std::uint64_t first_pending_ = 0;  ///< the numbers of their records
  std::uint64_t last_pending_ = 0;

  // The current flowfile.
  Step* step_ = nullptr;
  CachedTable* table_ = nullptr;
  std::int64_t max_rows_ = 0;
};

}  // namespace

std::unique_ptr<TransactionWriter> make_record_transaction(const TransactionSink& sink, std::string_view task_id,
                                                           const PutRecordSettings& settings) {
  return std::make_unique<RecordTransaction>(sink, task_id, settings);
}

}  // namespace sluice::sql_module
