#include <algorithm>
#include <filesystem>
#include <system_error>
#include <thread>
#include <utility>

#include <sqlite3.h>

#include <sluice/flows/modules/sql/sqlite/sqlite_handle.hpp>

namespace sluice::sql_module {
namespace {

constexpr int instructions_between_checks = 2000;
constexpr int longest_lock_sleep_millis = 10;
constexpr std::size_t max_prepared = 32;
constexpr std::size_t max_prepared_sql_bytes = 16'384;

SqliteHandle& handle_of(void* self) { return *static_cast<SqliteHandle*>(self); }

std::string describe(const SqliteSettings& settings) {
  return settings.path.empty() ? "the SQLite database in memory" : "the SQLite database " + printable(settings.path);
}

std::string why_not_opened(const SqliteSettings& settings, sqlite3* database) {
  const std::filesystem::path directory = std::filesystem::path(settings.path).parent_path();
  std::error_code ignored;
  if (!directory.empty() && !std::filesystem::exists(directory, ignored)) return "its directory does not exist";
  const int error = sqlite3_system_errno(database);
  return error != 0 ? std::generic_category().message(error) : sqlite3_errmsg(database);
}

/// They would change all databases of the process, those of QueryRecord too.
bool is_global_pragma(std::string_view name) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"temp_store_directory", "hard_heap_limit", "soft_heap_limit"},
      [&](std::string_view global) { return equals_ignoring_case(name, global); });
}

}  // namespace

SqliteHandle::SqliteHandle(const SqliteSettings& settings, const CallLimits& limits)
    : settings_(settings), limits_(limits), database_(nullptr, sqlite3_close_v2) {
  open();
  try {
    begin_call();
    for (const std::string& pragma : settings_.pragmas) run(pragma);
    run("SELECT 1 FROM sqlite_master LIMIT 1");  // SQLite looks at the file only when it must
  } catch (const Refusal& refusal) {
    throw ConnectionFailure("cannot open {}: {}", describe(settings_), refusal.what());
  }
}

SqliteHandle::~SqliteHandle() = default;

void SqliteHandle::open() {
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(settings_.uri.c_str(), &opened, settings_.open_flags, nullptr);
  database_.reset(opened);
  if (code != SQLITE_OK) {
    throw ConnectionFailure("cannot open {}: {}", describe(settings_), why_not_opened(settings_, opened));
  }
  // With this on, SQL could give fts3_tokenizer() an address to call.
  sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, nullptr);
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, static_cast<int>(records::max_record_size.bytes));
  for (const auto& [limit, value] : settings_.limits) sqlite3_limit(opened, limit, value);
  sqlite3_progress_handler(
      opened, instructions_between_checks, [](void* self) { return handle_of(self).is_overdue() ? 1 : 0; }, this);
  sqlite3_set_authorizer(
      opened,
      [](void* self, int action, const char* subject, const char*, const char*, const char*) {
        return handle_of(self).authorize(action, subject);
      },
      this);
}

void SqliteHandle::begin_call() {
  if (limits_.stop.stop_requested()) throw Stopped();
  if (limits_.timeout > Duration::zero()) call_start_ = Clock::now();
  // Each time, since `PRAGMA busy_timeout` replaces it by a wait that no stop ends.
  sqlite3_busy_handler(
      get(), [](void* self, int attempts) { return handle_of(self).waits_for_lock(attempts) ? 1 : 0; }, this);
}

bool SqliteHandle::is_overdue() const {
  if (is_rolling_back_) return false;
  return limits_.stop.stop_requested() ||
         (limits_.timeout > Duration::zero() && Clock::now() - call_start_ >= limits_.timeout);
}

bool SqliteHandle::waits_for_lock(int attempts) {
  if (attempts == 0) lock_wait_start_ = Clock::now();
  if (is_rolling_back_ || is_overdue() || Clock::now() - lock_wait_start_ >= settings_.busy_timeout) return false;
  std::this_thread::sleep_for(std::chrono::milliseconds(std::min(attempts + 1, longest_lock_sleep_millis)));
  return true;
}

int SqliteHandle::authorize(int action, const char* subject) {
  if (action == SQLITE_PRAGMA) return is_global_pragma(subject) ? SQLITE_DENY : SQLITE_OK;
  if (action != SQLITE_ATTACH) return SQLITE_OK;
  // VACUUM INTO attaches its file too. The subject is null if the name is computed.
  is_attaching_ = has_attached_ = true;
  if (!settings_.confinement) return SQLITE_OK;
  const std::string_view name = subject != nullptr ? subject : "file:";
  const bool is_inside =
      name.empty() || name == ":memory:" || (!name.starts_with("file:") && settings_.confinement->contains(name));
  return is_inside ? SQLITE_OK : SQLITE_DENY;
}

SqliteStatement SqliteHandle::prepare_next(std::string_view& sql, bool is_before_nul) {
  if (sql.size() > records::max_record_size.bytes) {
    throw Refusal(fmt::format("the SQL is longer than {}", to_text(records::max_record_size)));
  }
  sqlite3_stmt* statement = nullptr;
  while (statement == nullptr && !sql.empty()) {
    const char* const start = &sql.front();
    const char* end = nullptr;
    is_attaching_ = false;
    check(sqlite3_prepare_v2(get(), start, static_cast<int>(sql.size()) + (is_before_nul ? 1 : 0), &statement, &end));
    sql.remove_prefix(static_cast<std::size_t>(end - start));
    // SQLite takes a NUL for the end, and would run `DELETE FROM t` without the condition behind it.
    if (sql.starts_with('\0')) {
      sqlite3_finalize(statement);
      throw Refusal("the SQL has a NUL character in it");
    }
  }
  return {statement, sqlite3_finalize};
}

SqliteStatement SqliteHandle::prepare_one(std::string_view sql) {
  auto found = prepared_.find(sql);
  if (found == prepared_.end()) {
    std::string_view rest = sql;
    SqliteStatement statement = prepare_next(rest);
    const bool is_attaching = is_attaching_;
    if (!statement) throw Refusal("the SQL has no statement to take the parameters");
    if (prepare_next(rest)) throw Refusal("with parameters, SQLite takes only one statement at a time");
    is_attaching_ = is_attaching;
    if (is_attaching || sql.size() > max_prepared_sql_bytes) return statement;
    if (prepared_.size() >= max_prepared) prepared_.erase(prepared_.begin());
    found = prepared_.emplace(sql, std::move(statement)).first;
  }
  is_attaching_ = false;
  // It is out of the map while it is in use, so that nothing else takes or destroys it.
  const auto entry = std::make_shared<decltype(prepared_)::node_type>(prepared_.extract(found));
  return {entry->mapped().get(), [this, entry](sqlite3_stmt* statement) {
            sqlite3_reset(statement);
            sqlite3_clear_bindings(statement);
            prepared_.insert(std::move(*entry));
          }};
}

bool SqliteHandle::step(sqlite3_stmt* statement) {
  if (has_lost_transaction_) throw Refusal("an earlier error has rolled the transaction back");
  const bool was_in_transaction = is_in_transaction();
  const int code = sqlite3_step(statement);
  if (code == SQLITE_ROW || code == SQLITE_DONE) return code == SQLITE_ROW;
  has_lost_transaction_ = was_in_transaction && !is_in_transaction();
  fail(code);
}

void SqliteHandle::run(std::string_view sql) {
  while (const SqliteStatement statement = prepare_next(sql)) {
    while (step(statement.get())) {
    }
  }
}

void SqliteHandle::check(int code) {
  if (code != SQLITE_OK) fail(code);
}

void SqliteHandle::fail(int code) {
  std::string buffer;
  const std::string message(repair_utf8(sqlite3_errmsg(get()), buffer));
  if ((code == SQLITE_INTERRUPT || code == SQLITE_BUSY) && is_overdue()) {
    if (limits_.stop.stop_requested()) throw Stopped();
    throw StatementTimeout("{} took longer than {} for a statement", describe(settings_), to_text(limits_.timeout));
  }
  switch (code) {
    case SQLITE_BUSY:
      throw TransientFailure("{} is locked by another connection or program", describe(settings_));
    case SQLITE_CANTOPEN:
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      if (is_attaching_) break;
      is_damaged_ = true;
      throw ConnectionFailure("cannot use {}: {}", describe(settings_), message);
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_NOMEM:
    case SQLITE_PERM:
    case SQLITE_PROTOCOL:
    case SQLITE_READONLY:
      // A file that could only be read when it was opened stays so for this connection.
      is_damaged_ = code == SQLITE_READONLY;
      throw TransientFailure("cannot use {}: {}", describe(settings_), message);
    case SQLITE_AUTH:
      throw Refusal(message + (is_attaching_ ? ": a flow test may open only files in its own directory"
                                             : ": that pragma would affect the whole process"),
                    {}, code);
    default:
      break;
  }
  throw Refusal(message, {}, code);
}

bool SqliteHandle::blocks_writers(sqlite3_stmt* statement) {
  if (sqlite3_stmt_readonly(statement) == 0) return true;
  if (sqlite3_txn_state(get(), nullptr) == SQLITE_TXN_NONE) return false;
  std::string_view ask = "PRAGMA main.journal_mode";
  const SqliteStatement mode = prepare_next(ask);
  return has_attached_ || !step(mode.get()) ||
         std::string_view(reinterpret_cast<const char*>(sqlite3_column_text(mode.get(), 0))) != "wal";
}

void SqliteHandle::rollback() noexcept {
  has_lost_transaction_ = false;
  if (!is_in_transaction()) return;
  is_rolling_back_ = true;
  if (sqlite3_exec(get(), "ROLLBACK", nullptr, nullptr, nullptr) != SQLITE_OK) is_damaged_ = true;
  is_rolling_back_ = false;
}

bool SqliteHandle::is_in_transaction() const { return has_lost_transaction_ || sqlite3_get_autocommit(get()) == 0; }

bool SqliteHandle::is_broken() const {
  int has_moved = 0;
  sqlite3_file_control(get(), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
  return is_damaged_ || has_moved != 0;
}

}  // namespace sluice::sql_module
