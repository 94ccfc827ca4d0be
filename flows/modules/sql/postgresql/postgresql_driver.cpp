// PostgreSQL through libpq. settings.hpp reads the URL, login.hpp finds a server, and session.hpp talks to it. The
// other files each give one part of Connection on top of a session.

#include <utility>

#include <sluice/flows/modules/sql/client/driver.hpp>
#include <sluice/flows/modules/sql/client/names.hpp>
#include <sluice/flows/modules/sql/client/value_text.hpp>
#include <sluice/flows/modules/sql/postgresql/catalog.hpp>
#include <sluice/flows/modules/sql/postgresql/row_writers.hpp>
#include <sluice/flows/modules/sql/postgresql/statement.hpp>
#include <sluice/flows/modules/sql/postgresql/streamed_result.hpp>
#include <sluice/flows/modules/sql/postgresql/transaction_ids.hpp>

namespace sluice::sql_module {
namespace postgresql {
namespace {

class PostgresqlConnection final : public Connection {
 public:
  PostgresqlConnection(const Settings& settings, SideConnection& side, const std::stop_token& stop)
      : session_(log_in(settings, stop), settings, stop), side_(side) {}

  Product product() const override { return Product::postgresql; }

  std::string quote_name(std::string_view name) const override {
    if (name.find('\0') != std::string_view::npos) throw Refusal("a name cannot have a NUL character", "22021");
    return in_quotes(name, '"', '"');
  }

  std::unique_ptr<Result> execute(std::string_view sql, std::span<const Parameter> parameters) override {
    if (parameters.empty()) {
      const bool may_be_large = sizes_.expects_large();
      sizes_.note_query();
      auto copied = may_be_large ? select_by_copy(sql, call(), limits(), types_, side_, sizes_) : nullptr;
      if (copied) return copied;
    }
    return start(sql, parameters, Statements::Keys::not_wanted);
  }

  /// As with pgjdbc, that is the row's first column.
  std::optional<std::string> run_for_key(std::string_view sql, std::span<const Parameter> parameters) override {
    const std::unique_ptr<Result> result = start(sql, parameters, Statements::Keys::returned);
    std::optional<std::string> key;
    for (bool has_result = true; has_result; has_result = result->next_result()) {
      std::vector<records::Value> row(result->columns().size());
      records::Arena arena;
      std::string buffer;
      if (!key && !row.empty() && result->next(row, arena) && !row.front().is_null()) {
        key = to_sql_text(row.front(), result->columns().front().type, buffer);
      }
    }
    return key;
  }

  std::unique_ptr<RowWriter> repeat(std::string_view sql, std::span<const Column> columns) override {
    return make_pipeline_writer(session_, limits(), sql, columns);
  }

  std::unique_ptr<RowWriter> insert(std::string_view table, std::span<const std::string> names,
                                    std::span<const Column> columns) override {
    return make_insert_writer(session_, limits(), table, names, columns);
  }

  void begin() override { call().query(session_.settings().begins_read_only ? "BEGIN READ ONLY" : "BEGIN"); }

  void commit() override {
    refuse_failed_transaction();
    // The session's setting may not hold: PgBouncer changes the backend, and a flow's own statement can set it.
    session_.query(session_.is_postgresql() ? fmt::format("{}; COMMIT", make_commit_durable) : "COMMIT");
  }

  void rollback() noexcept override { session_.rollback(); }
  bool is_in_transaction() const override { return session_.is_in_transaction(); }

  std::optional<std::string> transaction_id() override {
    refuse_failed_transaction();
    if (!has_transaction_ids_ || !session_.is_in_transaction()) return std::nullopt;
    std::optional<std::string> id = durable_transaction_id(session_, side_);
    has_transaction_ids_ = id.has_value();
    return id;
  }

  TransactionStatus transaction_status(std::string_view id) override {
    return session_.is_postgresql() ? status_of_transaction(call(), id) : TransactionStatus::unknown;
  }

  std::optional<TableDescription> describe_table(const TableName& table) override {
    return read_table_description(call(), table);
  }
  std::vector<ListedTable> list_tables(const TableFilter& filter) override { return read_table_list(call(), filter); }

  bool is_broken() override { return session_.is_broken(); }

 private:
  Session& call() {
    session_.start_call(limits());
    return session_;
  }

  std::unique_ptr<Result> start(std::string_view sql, std::span<const Parameter> parameters, Statements::Keys keys) {
    std::vector<Column> columns;
    std::vector<records::Value> values;
    for (const auto& [value, type] : parameters) {
      const bool is_bytes = type == SqlType::other && value.kind() == records::Kind::bytes;
      columns.push_back({.type = is_bytes ? SqlType::binary : type});
      values.push_back(value);
    }
    Statements(sql, std::move(columns), session_.settings(), keys).run(call(), values);
    return read_results(session_, limits(), types_, side_, sizes_);
  }

  /// The server would answer its COMMIT with ROLLBACK, and with no error.
  void refuse_failed_transaction() {
    call().finish_command();
    if (!session_.is_in_failed_transaction()) return;
    session_.rollback();
    throw Refusal("the transaction was rolled back, because one of its statements had failed", "25P02");
  }

  Session session_;
  SideConnection& side_;
  TypeCatalog types_;
  ResultSizes sizes_;
  bool has_transaction_ids_ = session_.is_postgresql();
};

class PostgresqlDriver final : public Driver {
 public:
  explicit PostgresqlDriver(Settings settings) : settings_(std::move(settings)) {}

  std::unique_ptr<Connection> connect(const std::stop_token& stop) const override {
    return std::make_unique<PostgresqlConnection>(settings_, side_, stop);
  }

 private:
  Settings settings_;
  mutable SideConnection side_;
};

}  // namespace
}  // namespace postgresql

std::unique_ptr<Driver> make_postgresql_driver(const DriverSettings& settings, std::vector<std::string>& warnings) {
  return std::make_unique<postgresql::PostgresqlDriver>(postgresql::Settings::parse(settings, warnings));
}

}  // namespace sluice::sql_module
