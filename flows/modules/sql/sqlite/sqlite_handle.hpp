#pragma once

// An open SQLite database: it prepares and steps statements within the limits of a call, and turns SQLite's errors
// into those of errors.hpp.

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <sluice/flows/modules/sql/client/connection.hpp>
#include <sluice/flows/modules/sql/sqlite/sqlite_settings.hpp>

struct sqlite3;
struct sqlite3_stmt;

namespace sluice::sql_module {

/// Destroying it releases its locks. It must not outlive its handle.
using SqliteStatement = std::unique_ptr<sqlite3_stmt, std::function<void(sqlite3_stmt*)>>;

/// Not thread-safe.
class SqliteHandle {
 public:
  /// Both must outlive it. Throws ConnectionFailure, or TransientFailure or Stopped while it waits for a lock.
  SqliteHandle(const SqliteSettings& settings, const CallLimits& limits);
  SqliteHandle(const SqliteHandle&) = delete;
  SqliteHandle& operator=(const SqliteHandle&) = delete;
  ~SqliteHandle();

  sqlite3* get() const { return database_.get(); }
  const SqliteSettings& settings() const { return settings_; }

  /// Starts the time limit for the calls below. Throws Stopped.
  void begin_call();

  /// Removes the first statement from `sql`. Returns null if only comments are left.
  /// Unless a NUL is known to follow `sql`, SQLite copies all of it for each statement.
  SqliteStatement prepare_next(std::string_view& sql, bool is_before_nul = false);
  /// For a text of one statement that is likely to come again. It is compiled only the first time.
  SqliteStatement prepare_one(std::string_view sql);

  /// Returns whether it has given a row.
  bool step(sqlite3_stmt* statement);
  void run(std::string_view sql);

  /// Throws what suits one of SQLite's result codes, unless that is SQLITE_OK.
  void check(int code);

  /// Whether a statement that has been stepped, and has more rows, keeps others from writing until it ends.
  bool blocks_writers(sqlite3_stmt* statement);

  void rollback() noexcept;
  bool is_in_transaction() const;
  bool is_broken() const;

 private:
  using Clock = std::chrono::steady_clock;

  void open();
  bool is_overdue() const;
  bool waits_for_lock(int attempts);
  int authorize(int action, const char* subject);
  [[noreturn]] void fail(int code);

  const SqliteSettings& settings_;
  const CallLimits& limits_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
  std::map<std::string, SqliteStatement, std::less<>> prepared_;
  Clock::time_point call_start_;
  Clock::time_point lock_wait_start_;
  bool is_rolling_back_ = false;
  bool is_attaching_ = false;  ///< the statement that was prepared last opens another file
  bool has_attached_ = false;
  bool has_lost_transaction_ = false;  ///< an error has made SQLite roll back, and the caller has not done so yet
  bool is_damaged_ = false;
};

}  // namespace sluice::sql_module
