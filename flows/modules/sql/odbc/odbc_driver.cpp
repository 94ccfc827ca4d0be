// The driver for SQL Server, Oracle and every other database that has an ODBC driver, on unixODBC.

#include <algorithm>

#include <sluice/flows/modules/sql/client/driver.hpp>
#include <sluice/flows/modules/sql/client/insert_statement.hpp>
#include <sluice/flows/modules/sql/client/sql_scanner.hpp>
#include <sluice/flows/modules/sql/odbc/catalog.hpp>
#include <sluice/flows/modules/sql/odbc/data_source.hpp>
#include <sluice/flows/modules/sql/odbc/parameters.hpp>
#include <sluice/flows/modules/sql/odbc/psqlodbc_cursor.hpp>
#include <sluice/flows/modules/sql/odbc/psqlodbc_statement.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace odbc {
namespace {

/// The rows for one execution of a prepared statement, and what the driver says of each.
struct ArrayJob {
  void operator()(Link& link) {
    SQLHSTMT statement = link.prepare(sql, rows.types(), timeout);
    // A driver without arrays refuses the size, or takes another with a warning.
    const bool takes_arrays =
        may_use_arrays(link.dialect()) &&
        SQLSetStmtAttrW(statement, SQL_ATTR_PARAMSET_SIZE, as_attribute(rows.size()), 0) == SQL_SUCCESS;
    if (!takes_arrays) SQLSetStmtAttrW(statement, SQL_ATTR_PARAMSET_SIZE, as_attribute(1), 0);
    const std::size_t step = takes_arrays ? rows.size() : 1;
    for (std::size_t first = 0; first < rows.size(); first += step) {
      statuses.assign(step, SQL_PARAM_SUCCESS);
      SQLSetStmtAttrW(statement, SQL_ATTR_PARAM_STATUS_PTR, statuses.data(), 0);
      rows.bind(link, first);
      check(link, SQLExecute(statement));
      // SQL Server reports on each row in a result of its own.
      for (bool has_result = true; has_result;) has_result = check(link, SQLMoreResults(statement)) != SQL_NO_DATA;
    }
    SQLFreeStmt(statement, SQL_CLOSE);
    SQLFreeStmt(statement, SQL_RESET_PARAMS);
    SQLSetStmtAttrW(statement, SQL_ATTR_PARAM_STATUS_PTR, nullptr, 0);
  }

  /// Arrays save nothing without a server.
  bool may_use_arrays(const Dialect& dialect) const {
    return dialect.product != Product::sqlite && !rows.types().empty();
  }

  /// If only some rows fail, the call itself succeeds with a warning.
  SQLRETURN check(Link& link, SQLRETURN status) const {
    link.check(status);
    if (std::ranges::count(statuses, SQL_PARAM_ERROR) != 0) link.fail(SQL_HANDLE_STMT);
    return status;
  }

  std::string sql;
  ParameterRows rows;
  Duration timeout;
  std::vector<SQLUSMALLINT> statuses;
};

class ArrayWriter final : public RowWriter {
 public:
  ArrayWriter(Worker& worker, const CallLimits& limits, std::string_view sql, const ParameterRows& empty)
      : worker_(worker), limits_(limits), sql_(sql), empty_(empty), rows_(empty) {}

  void add(std::span<const records::Value> row) override {
    while (!rows_.add(row)) flush();
  }

  void flush() override {
    if (rows_.size() != 0) worker_.run(limits_, ArrayJob{sql_, std::exchange(rows_, empty_), limits_.timeout, {}});
  }

 private:
  Worker& worker_;
  const CallLimits& limits_;
  std::string sql_;
  ParameterRows empty_;
  ParameterRows rows_;
};

/// Statements that make the session print and parse values as value_text.hpp has them.
std::vector<std::string> session_settings(const Dialect& dialect) {
  switch (dialect.product) {
    case Product::postgresql:
      return {fmt::format("SET TIME ZONE INTERVAL '{} seconds'", dialect.session_offset.value_or(0))};
    case Product::mysql:
      return {"SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')"};
    case Product::oracle:
      return {
          "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' "
          "NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' "
          "NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM'"};
    case Product::sql_server:
      return {"SET TEXTSIZE 2147483647"};  // FreeTDS may be set to cut long values
    default:
      return {};
  }
}

Dialect log_in(Worker& worker, const DataSource& source, const std::stop_token& stop) {
  try {
    return worker.run({stop, source.login_timeout}, [source](Link& link) {
      link.open(source.connection_string(), source.password, source.login_timeout);
      return link.dialect();
    });
  } catch (const StatementTimeout& timeout) {
    throw ConnectionFailure("cannot connect through ODBC: {}", timeout.what());
  } catch (const Error& error) {
    throw ConnectionFailure(error.what());
  }
}

class OdbcConnection final : public Connection {
 public:
  OdbcConnection(const DataSource& source, const std::stop_token& stop)
      : source_(source), worker_([this] { return is_server_alive(); }), dialect_(log_in(worker_, source, stop)) {
    set_limits({stop, source.login_timeout});
    try {
      for (const std::string& sql : session_settings(dialect_)) run(sql);
      for (const std::string& sql : source.setup_statements) run(sql);
    } catch (const Stopped&) {
      throw;
    } catch (const Exception& failure) {
      throw ConnectionFailure("cannot set up the session: {}", failure.what());
    }
    set_limits({});
    is_open_ = true;
  }

  Product product() const override { return dialect_.product; }

  std::string quote_name(std::string_view name) const override {
    // Brackets do not depend on SQL Server's QUOTED_IDENTIFIER.
    if (dialect_.product == Product::sql_server || dialect_.name_quote == "[") return in_quotes(name, '[', ']');
    const char mark = dialect_.name_quote.empty() ? '"' : dialect_.name_quote.front();
    return in_quotes(name, mark, mark);
  }

  std::unique_ptr<Result> execute(std::string_view sql, std::span<const Parameter> parameters) override {
    check_statement(sql, parameters.size());
    if (product() != Product::postgresql || !allows_cursor(sql)) return execute_directly(sql, parameters);
    return select_by_cursor(*this, std::bind_front(&OdbcConnection::execute_directly, this), sql, parameters);
  }

  std::optional<std::string> run_for_key(std::string_view sql, std::span<const Parameter> parameters) override {
    const Product product = dialect_.product;
    if (product == Product::postgresql) return first_value(with_ending(sql, "RETURNING *"), parameters);
    if (product == Product::sql_server) return first_value(with_ending(sql, "; SELECT SCOPE_IDENTITY()"), parameters);
    if (product == Product::mysql) run("DO LAST_INSERT_ID(0)");
    if (run(sql, parameters) == 0) return std::nullopt;
    if (product == Product::mysql) return first_value("SELECT NULLIF(LAST_INSERT_ID(), 0)", {});
    if (product == Product::sqlite) return first_value("SELECT last_insert_rowid()", {});
    return std::nullopt;
  }

  std::unique_ptr<RowWriter> repeat(std::string_view sql, std::span<const Column> columns) override {
    check_statement(sql, columns.size());
    return std::make_unique<ArrayWriter>(worker_, limits(), sql,
                                         ParameterRows(product(), {columns.begin(), columns.end()}, false));
  }

  std::unique_ptr<RowWriter> insert(std::string_view table, std::span<const std::string> names,
                                    std::span<const Column> columns) override {
    return repeat(insert_statement(table, names), columns);
  }

  void begin() override {
    worker_.run(limits(), [](Link& link) { link.begin(); });
    is_in_transaction_ = true;
  }

  void commit() override {
    worker_.run(limits(), [](Link& link) { link.commit(); });
    is_in_transaction_ = false;
  }

  void rollback() noexcept override {
    if (std::exchange(is_in_transaction_, false)) worker_.clean_up([](Link& link) { link.rollback(); });
  }

  bool is_in_transaction() const override { return is_in_transaction_ && !worker_.is_broken(); }

  std::optional<TableDescription> describe_table(const TableName& table) override {
    return Catalog(*this, worker_, dialect_).describe(table);
  }
  std::vector<ListedTable> list_tables(const TableFilter& filter) override {
    return Catalog(*this, worker_, dialect_).list(filter);
  }

  bool is_broken() override {
    // Daylight saving time has begun or ended, so now() would be an hour off as a timestamp without a zone.
    if (!is_in_transaction_ && dialect_.session_offset && dialect_.session_offset != host_offset()) return true;
    worker_.clean_up([](Link& link) {
      if (link.is_dead()) throw ConnectionFailure("the server has closed the connection");
    });
    return worker_.is_broken();
  }

 private:
  std::unique_ptr<Result> execute_directly(std::string_view sql, std::span<const Parameter> parameters) {
    std::vector<Column> columns;
    std::vector<records::Value> values;
    for (const Parameter& parameter : parameters) {
      columns.push_back({.type = parameter.type});
      values.push_back(parameter.value);
    }
    ParameterRows row(product(), std::move(columns), true);
    row.add(values);
    WideText wide = to_wide(product() == Product::postgresql ? adapt_for_psqlodbc(sql, row.types()) : std::string(sql));
    return start_result(worker_, limits(), [text = std::move(wide), row = std::move(row)](Link& link) mutable {
      row.bind(link, 0);
      return SQLExecDirectW(link.statement(), wide_data(text), SQL_NTS);
    });
  }

  /// A driver would cut the text at a null character, and ignore values that have no placeholder.
  void check_statement(std::string_view sql, std::size_t value_count) const {
    if (sql.find('\0') != std::string_view::npos) throw Refusal("the statement has the character U+0000", "42000");
    if (product() == Product::postgresql) check_for_psqlodbc(sql);
    if (value_count == 0) return;
    const auto wanted = static_cast<std::size_t>(
        std::ranges::count(scan_sql(sql, product()), SqlSpan::Kind::placeholder, &SqlSpan::kind));
    if (wanted != value_count) {
      throw Refusal(fmt::format("the statement has {} parameters, and {} were given", wanted, value_count), "07001");
    }
  }

  /// The statement without a last semicolon, and with `ending` unless it has a RETURNING of its own.
  std::string with_ending(std::string_view sql, std::string_view ending) const {
    std::size_t end = 0;
    for (const SqlSpan& span : scan_sql(sql, product())) {
      const bool is_code = span.kind == SqlSpan::Kind::code;
      if (is_code && (' ' + ascii_lower_case(span.text) + ' ').find("returning ") != std::string::npos) {
        return std::string(sql);
      }
      if (span.kind != SqlSpan::Kind::semicolon && span.kind != SqlSpan::Kind::comment && !trim(span.text).empty()) {
        end = static_cast<std::size_t>(span.text.end() - sql.begin());
      }
    }
    return fmt::format("{} {}", sql.substr(0, end), ending);
  }

  std::optional<std::string> first_value(std::string_view sql, std::span<const Parameter> parameters) {
    std::optional<std::string> first;
    const std::unique_ptr<Result> result = execute(sql, parameters);
    records::Arena arena;
    for (bool has_result = true; has_result; has_result = result->next_result()) {
      std::vector<records::Value> row(result->columns().size());
      if (!first && result->next(row, arena) && row.front().has_text()) first = row.front().text();
    }
    return first;
  }

  /// Only silence counts against it. A server that refuses a further login may well be at work for this one.
  bool is_server_alive() const {
    if (!is_open_) return true;
    const auto start = std::chrono::steady_clock::now();
    try {
      Worker other({});
      log_in(other, source_, limits().stop);
      return true;
    } catch (const ConnectionFailure&) {
      return std::chrono::steady_clock::now() - start < source_.login_timeout / 2;
    }
  }

  const DataSource& source_;
  bool is_open_ = false;
  bool is_in_transaction_ = false;
  Worker worker_;
  Dialect dialect_;
};

class OdbcDriver final : public Driver {
 public:
  explicit OdbcDriver(DataSource source) : source_(std::move(source)) {}

  std::unique_ptr<Connection> connect(const std::stop_token& stop) const override {
    return std::make_unique<OdbcConnection>(source_, stop);
  }

 private:
  DataSource source_;
};

}  // namespace
}  // namespace odbc

std::unique_ptr<Driver> make_odbc_driver(const DriverSettings& settings, std::vector<std::string>& warnings) {
  return std::make_unique<odbc::OdbcDriver>(odbc::DataSource::parse(settings, warnings));
}

}  // namespace sluice::sql_module
