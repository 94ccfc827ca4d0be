// The driver for MySQL and MariaDB, on libmariadb.

#include <atomic>

#include <sluice/flows/modules/sql/client/driver.hpp>
#include <sluice/flows/modules/sql/client/insert_statement.hpp>
#include <sluice/flows/modules/sql/client/names.hpp>
#include <sluice/flows/modules/sql/mariadb/batch_writer.hpp>
#include <sluice/flows/modules/sql/mariadb/catalog.hpp>
#include <sluice/flows/modules/sql/mariadb/results.hpp>

namespace sluice::sql_module {
namespace mariadb {
namespace {

std::string in_backticks(std::string_view name) { return in_quotes(name, '`', '`'); }

class MariadbConnection final : public Connection {
 public:
  MariadbConnection(std::unique_ptr<Session> session, SessionZone zone)
      : session_(std::move(session)), codec_(session_->options(), std::move(zone)) {
    session_->use_limits(limits());
  }

  Product product() const override { return Product::mysql; }
  std::string quote_name(std::string_view name) const override { return in_backticks(name); }

  std::unique_ptr<Result> execute(std::string_view sql, std::span<const Parameter> parameters) override {
    if (parameters.empty()) return execute_text(*session_, codec_, sql);
    std::vector<std::string> buffers(parameters.size());
    std::vector<BoundValue> values;
    values.reserve(parameters.size());
    for (std::size_t index = 0; index < parameters.size(); ++index) {
      values.push_back(codec_.encode(parameters[index].value, {.type = parameters[index].type}, buffers[index]));
    }
    return execute_prepared(*session_, codec_, sql, values);
  }

  std::optional<std::string> run_for_key(std::string_view sql, std::span<const Parameter> parameters) override {
    const std::unique_ptr<Result> result = execute(sql, parameters);
    const std::uint64_t key = result->columns().empty() ? mysql_insert_id(session_->handle()) : 0;
    for (bool has_result = true; has_result;) has_result = result->next_result();
    return key != 0 ? std::optional(std::to_string(key)) : std::nullopt;
  }

  std::unique_ptr<RowWriter> repeat(std::string_view sql, std::span<const Column> columns) override {
    return make_batch_writer(*session_, codec_, sql, columns);
  }

  std::unique_ptr<RowWriter> insert(std::string_view table, std::span<const std::string> names,
                                    std::span<const Column> columns) override {
    return repeat(insert_statement(table, names), columns);
  }

  void begin() override { session_->send("START TRANSACTION"); }

  void commit() override {
    try {
      session_->send("COMMIT");
    } catch (const Refusal& refusal) {
      // No constraint is deferred here, so no row is at fault, and the outcome is not certain.
      session_->close();
      throw ConnectionFailure("the commit has failed: {}", refusal.what());
    }
  }

  void rollback() noexcept override { session_->clean_up("ROLLBACK"); }
  bool is_in_transaction() const override { return session_->is_in_transaction(); }

  std::optional<TableDescription> describe_table(const TableName& table) override {
    return mariadb::describe_table(*this, codec_, table);
  }
  std::vector<ListedTable> list_tables(const TableFilter& filter) override {
    return mariadb::list_tables(*this, session_->options(), filter);
  }

  bool is_broken() override { return session_->is_broken() || (!is_in_transaction() && codec_.zone().is_outdated()); }

 private:
  std::unique_ptr<Session> session_;
  ValueCodec codec_;
};

class MariadbDriver final : public Driver {
 public:
  explicit MariadbDriver(Options options) : options_(std::make_shared<const Options>(std::move(options))) {}

  std::unique_ptr<Connection> connect(const std::stop_token& stop) const override {
    const std::vector<JdbcUrl::Host>& hosts = options_->hosts;
    const std::size_t first = options_->balances_hosts ? turn_++ : 0;
    std::string failures;
    for (std::size_t tried = 0; tried < hosts.size(); ++tried) {
      const std::size_t index = (first + tried) % hosts.size();
      const auto note = [&](const Exception& failure) {
        failures += fmt::format("{}cannot connect to {}, port {}: {}", failures.empty() ? "" : "; ", hosts[index].name,
                                *hosts[index].port, failure.what());
      };
      try {
        return connect_to(index, stop);
      } catch (const Outage& failure) {
        note(failure);
      } catch (const Refusal& refusal) {
        note(refusal);
      }
    }
    throw ConnectionFailure(failures);
  }

 private:
  std::unique_ptr<Connection> connect_to(std::size_t host_index, const std::stop_token& stop) const {
    const Options& options = *options_;
    std::unique_ptr<Session> session = Session::open(options_, options.hosts[host_index], stop);
    if (!options.database.empty()) {
      if (options.creates_database) session->send("CREATE DATABASE IF NOT EXISTS " + in_backticks(options.database));
      if (session->call([&] { return mysql_select_db(session->handle(), options.database.c_str()); }) != 0) {
        session->fail();
      }
    }
    for (const std::string& sql : options.setup_statements) session->ask(sql);
    if (host_index > 0 && options.writes_only_to_first_host) session->send("SET SESSION TRANSACTION READ ONLY");
    SessionZone zone = SessionZone::agree(*session);
    return std::make_unique<MariadbConnection>(std::move(session), std::move(zone));
  }

  std::shared_ptr<const Options> options_;
  mutable std::atomic<std::size_t> turn_ = 0;
};

}  // namespace
}  // namespace mariadb

std::unique_ptr<Driver> make_mariadb_driver(const DriverSettings& settings, std::vector<std::string>& warnings) {
  return std::make_unique<mariadb::MariadbDriver>(mariadb::Options::parse(settings, warnings));
}

}  // namespace sluice::sql_module
