#include <optional>

#include <sluice/flows/modules/sql/client/names.hpp>
#include <sluice/flows/modules/sql/statement/arguments.hpp>
#include <sluice/flows/modules/sql/statement/recent_tables.hpp>
#include <sluice/flows/modules/sql/statement/statement_template.hpp>
#include <sluice/flows/modules/sql/statement/table_reference.hpp>
#include <sluice/flows/modules/sql/write/statement_runner.hpp>
#include <sluice/flows/modules/sql/write/transaction_writer.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

constexpr auto pool_property = "JDBC Connection Pool";
constexpr auto statement_property = "SQL Statement";
constexpr auto fragmented = "Support Fragmented Transactions";
constexpr auto transaction_timeout = "Transaction Timeout";
constexpr auto batch_size = "Batch Size";
constexpr auto obtain_keys = "Obtain Generated Keys";

constexpr AttributeKey group_key{"fragment.identifier"};
constexpr AttributeKey count_key{"fragment.count"};
constexpr AttributeKey index_key{"fragment.index"};

constexpr std::size_t max_known_tables = 256;

using Transaction = StatementShape::Transaction;

std::uint64_t fragment_number(const FlowFile& flowfile, AttributeKey key, std::int64_t least) {
  const AttributeValue value = flowfile.get(key);
  AttributeValue::Buffer buffer;
  const std::optional<std::int64_t> number = parse_integer(value.text(buffer));
  if (!number || *number < least) {
    throw Error("{} is {}, and must be a whole number from {}. To run each fragment by itself, set {} to false",
                key.name(), value ? quote(value.text()) : "missing", least, fragmented);
  }
  return static_cast<std::uint64_t>(*number);
}

/// PostgreSQL reads a name without quotes in lower case, even if a table has it in the case that was written.
TableReference table_as_in_sql(const std::string& written, Product product) {
  TableReference table = TableReference::parse({}, {}, written);
  for (Identifier* part : {&table.catalog, &table.schema, &table.name}) {
    if (product == Product::postgresql && !part->is_quoted) part->text = ascii_lower_case(part->text);
  }
  return table;
}

class PutSql final : public TransactionSink {
 public:
  explicit PutSql(Setup& setup)
      : TransactionSink(setup, pool_property),
        has_groups_(setup.boolean(fragmented)),
        obtains_keys_(setup.boolean(obtain_keys)) {
    if (setup.has(statement_property)) statement_.emplace(setup.expression(statement_property));
    if (setup.has(transaction_timeout)) group_timeout_ = setup.duration(transaction_timeout);
    if (setup.has(batch_size)) policy_.count = static_cast<std::size_t>(setup.integer(batch_size));
    if (has_groups_ && auto_commits()) {
      setup.refuse(fragmented,
                   "fragments cannot share a transaction while Database Session AutoCommit is true: set "
                   "one of the two to false");
    }
  }

  std::unique_ptr<Writer> make_writer(std::string_view task_id, Step& step) const override;
  Policy policy() const override { return policy_; }
  bool has_groups() const override { return has_groups_; }
  std::optional<Duration> group_timeout() const override { return group_timeout_; }

  std::optional<GroupMember> group_of(const FlowFile& flowfile) const override {
    const AttributeValue group = has_groups_ ? flowfile.get(group_key) : AttributeValue();
    if (!group || !flowfile.get(count_key)) return std::nullopt;
    const std::uint64_t count = fragment_number(flowfile, count_key, 1);
    if (count == 1) return std::nullopt;
    return GroupMember{group.text(), fragment_number(flowfile, index_key, 0), count};
  }

 private:
  class StatementWriter;

  void describe_refusal(FlowFile& flowfile, const std::exception& cause) const override {
    flowfile.set("error.message", cause.what());
    flowfile.remove("error.code");
    flowfile.remove("error.sql.state");
    const auto* refusal = dynamic_cast<const Refusal*>(&cause);
    if (refusal == nullptr) return;
    if (refusal->vendor_code() > 0) flowfile.set("error.code", std::to_string(refusal->vendor_code()));
    if (!refusal->sql_state().empty()) flowfile.set("error.sql.state", refusal->sql_state());
  }

  std::optional<StatementTemplate> statement_;
  bool has_groups_;
  bool obtains_keys_;
  std::optional<Duration> group_timeout_;
  Policy policy_;
};

class PutSql::StatementWriter final : public TransactionWriter {
 public:
  StatementWriter(const PutSql& sink, std::string_view task_id) : TransactionWriter(sink, task_id), sink_(sink) {}

 private:
  void begin_batch() override {
    keys_.clear();
    count_ = 0;
    is_mixed_ = false;
    prepared_.reset();
    shaped_sql_.reset();
  }

  bool joins_batch(const FlowFile& flowfile, Connection& connection, Step& step) override {
    step_ = &step;
    try {
      bind(flowfile, connection);
    } catch (const Error&) {
      return false;  // it will fail, and so had better not take this batch with it
    }
    prepared_ = flowfile.uuid();
    return is_shareable(connection);
  }

  void write_flowfile(const FlowFile& flowfile, Connection& connection, Step& step) override {
    step_ = &step;
    if (!runner_) runner_.emplace(connection, [&](const std::string& name) { return find_table(name, connection); });
    if (std::exchange(prepared_, std::nullopt) != flowfile.uuid()) bind(flowfile, connection);
    const bool is_in_group = follow_groups(flowfile);
    const std::string_view sql = std::string_view(statement_.sql).substr(0, shape_.length);

    const bool is_plain = is_shareable(connection) && !sink_.auto_commits();
    if (!is_plain) isolate(connection, is_in_group);
    std::optional<std::string> key;
    if (sink_.obtains_keys_ && shape_.is_insert) {
      runner_->flush();
      key = connection.run_for_key(sql, statement_.parameters);
    } else if (is_plain) {
      runner_->run(sql, shape_, statement_.parameters);
    } else {
      connection.run(sql, statement_.parameters);
    }
    if (sink_.obtains_keys_) keys_.push_back(std::move(key));
    if (shape_.transaction != Transaction::shared) tables_.clear();
    ++count_;
  }

  /// Sets `statement_` and `shape_`.
  void bind(const FlowFile& flowfile, const Connection& connection) {
    const std::span<const Parameter> arguments = arguments_.read(&flowfile);
    if (sink_.statement_) {
      sink_.statement_->bind(flowfile, connection.product(), statement_, arguments);
    } else {
      statement_.sql = read_sql_content(flowfile, *step_);
      statement_.parameters.assign(arguments.begin(), arguments.end());
    }
    if (shaped_sql_ != statement_.sql) {
      StatementShape shape = StatementShape::of(statement_.sql, connection.product());
      if (!shaped_sql_ || shape.tables != shape_.tables) has_transactional_tables_.reset();
      shape_ = std::move(shape);
      shaped_sql_ = statement_.sql;
    }
    // SQLite and SQL Server have named parameters too, and only the driver can count those.
    if (shape_.placeholders > statement_.parameters.size()) {
      throw Error("the SQL has {} of `?`, and the attribute sql.args.{}.type is missing", shape_.placeholders,
                  arguments.size() + 1);
    }
  }

  /// Returns whether the flowfile is in a group.
  bool follow_groups(const FlowFile& flowfile) {
    std::optional<GroupMember> member = sink_.group_of(flowfile);
    if (count_ == 0) group_ = member ? std::optional(member->group) : std::nullopt;
    is_mixed_ = is_mixed_ || (count_ > 0 && (!member || member->group != group_));
    return member.has_value();
  }

  bool is_shareable(Connection& connection) {
    if (shape_.transaction != Transaction::shared) return false;
    if (connection.product() != Product::mysql) return true;
    if (!has_transactional_tables_) {
      has_transactional_tables_ = true;
      for (const std::string& name : shape_.tables) {
        if (name.empty() || lacks_transactions(name, connection)) has_transactional_tables_ = false;
      }
    }
    return *has_transactional_tables_;
  }

  bool lacks_transactions(const std::string& name, Connection& connection) {
    const auto table = name.empty() || connection.product() != Product::mysql ? nullptr : find_table(name, connection);
    return table && !table->is_transactional;
  }

  /// Makes sure that no other flowfile is written again because of the current statement, nor that because of another.
  /// A group is never written in parts, so its statements stay in its transaction, as the flow has asked.
  void isolate(Connection& connection, bool is_in_group) {
    if (is_mixed_) throw Error("the statement cannot share a transaction with other flowfiles");
    runner_->flush();
    end_batch();
    if (count_ > 0 || sink_.auto_commits()) return;
    for (const std::string& name : shape_.tables) {
      if (lacks_transactions(name, connection)) {
        write_without_undo(fmt::format("the table {} has no transactions", quote(name)), *step_);
      }
    }
    // The base warns of it, and begins another transaction, when it finds this one gone.
    if (shape_.transaction == Transaction::none && !is_in_group) {
      write_without_undo("a statement cannot be part of a transaction", *step_);
      connection.rollback();
    }
  }

  std::shared_ptr<const TableDescription> find_table(const std::string& name, Connection& connection) {
    return tables_.get(database_name() + '\0' + name, step_->environment().now(), [&] {
      runner_->flush();
      std::optional<TableDescription> table = table_as_in_sql(name, connection.product()).find(connection);
      return table ? std::make_shared<const TableDescription>(*std::move(table)) : nullptr;
    });
  }

  void flush(Step& /*step*/) override {
    if (runner_) runner_->flush();
  }

  void release_connection() override { runner_.reset(); }

  std::string results() const override {
    Encoder out;
    for (const std::optional<std::string>& key : keys_) out.flag(key.has_value()).text(key.value_or(""));
    return out.take();
  }

  void restore_results(std::string_view results) override {
    keys_.clear();
    for (Decoder in(results); !in.at_end();) {
      const bool has_key = in.flag();
      const std::string_view key = in.text();
      keys_.push_back(has_key ? std::optional<std::string>(key) : std::nullopt);
    }
  }

  void describe_success(FlowFile& flowfile, std::size_t index) override {
    if (index < keys_.size() && keys_[index]) flowfile.set("sql.generated.key", *keys_[index]);
  }

  const PutSql& sink_;
  ArgumentReader arguments_;
  RecentTables<std::shared_ptr<const TableDescription>> tables_{max_known_tables};

  // The current batch.
  Step* step_ = nullptr;  ///< of the current call
  std::optional<StatementRunner> runner_;
  std::size_t count_ = 0;
  std::optional<std::string> group_;  ///< of its first flowfile
  bool is_mixed_ = false;             ///< it holds more than one flowfile or group
  std::vector<std::optional<std::string>> keys_;

  // The current flowfile.
  std::optional<Uuid> prepared_;  ///< if joins_batch() has bound its statement
  BoundStatement statement_;
  std::optional<std::string> shaped_sql_;
  StatementShape shape_;
  std::optional<bool> has_transactional_tables_;
};

std::unique_ptr<BatchSink::Writer> PutSql::make_writer(std::string_view task_id, Step& /*step*/) const {
  return std::make_unique<StatementWriter>(*this, task_id);
}

}  // namespace

Spec put_sql_spec() {
  std::vector<PropertySpec> properties{
      connection_pool_property(pool_property),
      {.name = statement_property,
       .summary =
           "The SQL to run. Without it, the content is the SQL. An expression in it gives a value or a name, and "
           "gives SQL only if it is the whole property.",
       .expressions = Expressions::flowfile},
      {fragmented,
       "Whether flowfiles with the same `fragment.identifier` wait until all `fragment.count` have come, and then run "
       "in one transaction, by their `fragment.index`. If one fails, all do.",
       PropertyType::boolean, "true"},
      {transaction_timeout, "How long such fragments wait for the rest, before they go to `failure`.",
       PropertyType::duration},
      {.name = batch_size,
       .summary = "The most flowfiles in one transaction, apart from fragments. Without it, up to 5,000.",
       .type = PropertyType::integer,
       .minimum = 1},
      {obtain_keys, "Whether to set `sql.generated.key`. Each INSERT then takes a round trip.", PropertyType::boolean,
       "false"}};
  for (PropertySpec& shared : TransactionSink::properties()) properties.push_back(std::move(shared));
  return {
      .type = "PutSQL",
      .summary = "Runs an SQL statement for each flowfile, exactly once, with many flowfiles in one transaction.",
      .details =
          "The `?` with the number N, from 1, takes the attribute `sql.args.N.value`, or null if that is missing. "
          "`sql.args.N.type` is its JDBC type, such as 4 for INTEGER or 12 for VARCHAR. `sql.args.N.format` may be "
          "`ascii`, `hex` or `base64` for bytes, and a date pattern or a name such as `ISO_OFFSET_DATE_TIME` for dates "
          "and times.\n\n"
          "SQL in the content must be UTF-8, of at most 16 MB. A statement that no transaction can hold, such as "
          "`VACUUM` or DDL on MySQL, runs alone, and may run twice after a crash.",
      .properties = std::move(properties),
      .relationships = {{"success", "A flowfile whose statement has been committed."},
                        {.name = "retry",
                         .summary = "A flowfile whose statement took too long. While the database is down, flowfiles "
                                    "wait in their queue instead.",
                         .is_failure = true},
                        {"failure", "A flowfile whose statement or arguments were refused. The others are written."}},
      .writes = {{"sql.generated.key", "The key that the database has made for an INSERT, if it was asked for."},
                 {"error.message", "On a failure: the reason, in the database's words if it gave one."},
                 {"error.code", "On a failure: the database's own number for it, if it has one."},
                 {"error.sql.state", "On a failure: its SQLSTATE, if it has one."}},
      .example = R"json({"JDBC Connection Pool": "database",
                         "SQL Statement": "INSERT INTO files (name, size) VALUES ('${filename}', ${fileSize})"})json",
      .create = construct<PutSql>,
      .nifi = {.old_keys = {{"putsql-sql-statement", statement_property}}, .default_limits = {{batch_size, "100"}}},
  };
}

}  // namespace sluice::sql_module
