#pragma once

// The in-memory SQLite connection that runs one translated query, any number of times.

#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include <sluice/flows/modules/query/sql/scan.hpp>

struct sqlite3;
struct sqlite3_context;
struct sqlite3_stmt;
struct sqlite3_value;

namespace sluice::query_module::sql {

/// It can only read its scans, and its only files are SpillFiles. Not thread-safe.
class Database {
 public:
  /// What one run works with. It must last until reset().
  struct Run {
    Budget& budget;
    const records::ValueFormats& formats;
    std::deque<Scan>& scans;

    /// The record that a scan gave last, unless that scan has ended since.
    const Scan* last_scan = nullptr;
    std::uint64_t last_record = 0;
  };

  /// Throws Error.
  explicit Database(const Translation& translation);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  /// Whether it can run that translation too.
  bool fits(const Translation& translation) const;

  /// See the constructor of Scan.
  std::uint64_t used_columns(std::size_t scan) const { return tables_[scan].used_columns; }

  /// The parameters must last until reset().
  void start(Run& run, const std::vector<std::string>& parameters);

  /// Adds the next row of the result, if there is one. Throws Error, Outage or Stopped.
  bool step(RowBlock& rows);

  void reset() noexcept;

  // For the code that SQLite calls.

  /// What a virtual table knows of its scan.
  struct ScanTable {
    Database* database;
    std::size_t scan;
    std::size_t columns;
    bool has_key;
    std::uint64_t used_columns = 0;
  };

  /// The database whose step() is running on this thread, or null.
  static Database* stepping();
  static Database& of(sqlite3_context* context);

  sqlite3* handle() const { return handle_.get(); }
  Run& run() const { return *run_; }

  /// Returns an SQLite result code, and keeps any exception for step() to rethrow.
  template <class Call>
  int guard(Call call) noexcept {
    try {
      call();
      return 0;
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
      return 1;
    }
  }

  /// The arguments of a function. They, and the arena, last until the next call.
  Operands operands(int count, sqlite3_value** values);
  void set_result(sqlite3_context* context, const records::Value& value);

  /// The user data of a function that calls of().
  struct Binding {
    Database* database;
    const Operation* operation;
  };
  Binding* binding(const Operation* operation = nullptr) { return &bindings_.emplace_back(Binding{this, operation}); }

  /// Throws the cause of a result code that is not success.
  void check(int code);

 private:
  struct Closer {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  std::string sql_;
  std::deque<ScanTable> tables_;
  std::deque<Binding> bindings_;
  Run* run_ = nullptr;
  std::exception_ptr failure_;
  std::vector<records::Value> operands_;
  records::Arena arena_;
  std::string buffer_;
  std::unique_ptr<sqlite3, Closer> handle_;
  std::unique_ptr<sqlite3_stmt, Closer> statement_;
};

/// Each of these has a file of its own. The first registers the operations and the aggregates.
void add_functions(Database& database);

/// Both return the name of the virtual table that they register.
std::string add_scan_table(Database::ScanTable& table);
std::string add_unnest_table(Database& database);

/// The name of an SQLite file system whose files are SpillFiles of Database::stepping().
const char* spill_file_system();

}  // namespace sluice::query_module::sql
