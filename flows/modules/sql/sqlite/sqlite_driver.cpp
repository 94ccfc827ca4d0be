#include <mutex>
#include <optional>
#include <utility>

#include <sqlite3.h>

#include <sluice/flows/modules/sql/sqlite/sqlite_catalog.hpp>
#include <sluice/flows/modules/sql/sqlite/sqlite_driver.hpp>
#include <sluice/flows/modules/sql/sqlite/sqlite_result.hpp>
#include <sluice/flows/modules/sql/sqlite/sqlite_values.hpp>

namespace sluice::sql_module {
namespace {

/// There is no round trip to save, so each row is written at once.
class SqliteRowWriter final : public RowWriter {
 public:
  SqliteRowWriter(SqliteHandle& handle, std::string_view sql, std::span<const Column> columns) : handle_(handle) {
    handle_.begin_call();
    statement_ = handle_.prepare_one(sql);
    check_sqlite_parameters(statement_.get(), columns.size());
    for (const Column& column : columns) types_.push_back(column.type);
  }

  void add(std::span<const records::Value> row) override {
    handle_.begin_call();
    sqlite3_reset(statement_.get());
    for (std::size_t index = 0; index < types_.size(); ++index) {
      bind_sqlite_value(handle_, statement_.get(), static_cast<int>(index) + 1, row[index], types_[index]);
    }
    while (handle_.step(statement_.get())) {
    }
  }

  void flush() override {}

 private:
  SqliteHandle& handle_;
  SqliteStatement statement_;
  std::vector<SqlType> types_;
};

class SqliteConnection final : public Connection {
 public:
  SqliteConnection(const SqliteSettings& settings, const std::stop_token& stop) {
    set_limits({stop});
    handle_.emplace(settings, limits());
    set_limits({});
  }

  Product product() const override { return Product::sqlite; }

  /// Not in double quotes, since SQLite takes those for a string if no column has the name.
  std::string quote_name(std::string_view name) const override {
    std::string quoted = "`";
    for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
    return quoted + '`';
  }

  std::unique_ptr<Result> execute(std::string_view sql, std::span<const Parameter> parameters) override {
    return execute_on_sqlite(*handle_, sql, parameters);
  }

  /// SQLite knows only the key of the last row.
  std::optional<std::string> run_for_key(std::string_view sql, std::span<const Parameter> parameters) override {
    sqlite3_set_last_insert_rowid(handle_->get(), 0);
    run(sql, parameters);
    const std::int64_t key = sqlite3_last_insert_rowid(handle_->get());
    return key != 0 ? std::optional(std::to_string(key)) : std::nullopt;
  }

  std::unique_ptr<RowWriter> repeat(std::string_view sql, std::span<const Column> columns) override {
    return std::make_unique<SqliteRowWriter>(*handle_, sql, columns);
  }

  std::unique_ptr<RowWriter> insert(std::string_view table, std::span<const std::string> names,
                                    std::span<const Column> columns) override {
    if (names.empty()) return repeat(fmt::format("INSERT INTO {} DEFAULT VALUES", table), columns);
    std::string list;
    std::string marks;
    for (const std::string& name : names) {
      list += list.empty() ? name : ", " + name;
      marks += marks.empty() ? "?" : ", ?";
    }
    return repeat(fmt::format("INSERT INTO {} ({}) VALUES ({})", table, list, marks), columns);
  }

  /// It takes the write lock at once. A transaction that has read first could not wait for that lock.
  void begin() override {
    handle_->begin_call();
    handle_->run(handle_->settings().begins_exclusive ? "BEGIN EXCLUSIVE" : "BEGIN IMMEDIATE");
  }

  void commit() override {
    if (!is_in_transaction()) return;
    try {
      handle_->begin_call();
      handle_->run("COMMIT");
    } catch (const Exception&) {
      rollback();  // a lock or a deferred constraint leaves the transaction open
      throw;
    }
  }

  void rollback() noexcept override { handle_->rollback(); }
  bool is_in_transaction() const override { return handle_->is_in_transaction(); }

  std::optional<TableDescription> describe_table(const TableName& table) override {
    return describe_sqlite_table(*this, table);
  }
  std::vector<ListedTable> list_tables(const TableFilter& filter) override { return list_sqlite_tables(*this, filter); }

  bool is_broken() override { return handle_->is_broken(); }

 private:
  std::optional<SqliteHandle> handle_;
};

class SqliteDriver final : public Driver {
 public:
  explicit SqliteDriver(SqliteSettings settings) : settings_(std::move(settings)) {}

  std::unique_ptr<Connection> connect(const std::stop_token& stop) const override {
    // SQLite does not wait for the lock that a change to WAL mode needs, so new connections take turns.
    std::unique_lock lock(mutex_, std::defer_lock);
    if (settings_.path.empty() || settings_.sets_journal_mode) lock.lock();
    if (settings_.path.empty() && !keeper_) keeper_ = std::make_unique<SqliteConnection>(settings_, stop);
    return std::make_unique<SqliteConnection>(settings_, stop);
  }

 private:
  const SqliteSettings settings_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Connection> keeper_;  ///< a database in memory lasts only while a connection to it does
};

}  // namespace

std::unique_ptr<Driver> make_sqlite_driver(const DriverSettings& settings, std::vector<std::string>& warnings) {
  return std::make_unique<SqliteDriver>(SqliteSettings(settings.url, warnings));
}

std::unique_ptr<Driver> make_confined_sqlite_driver(const JdbcUrl& url, const TestDirectory& directory) {
  if (url.kind != "sqlite") return nullptr;
  std::vector<std::string> warnings;
  SqliteSettings settings(url, warnings);
  if (!settings.path.empty() && !directory.contains(settings.path)) return nullptr;
  settings.confinement = directory;
  return std::make_unique<SqliteDriver>(std::move(settings));
}

}  // namespace sluice::sql_module
