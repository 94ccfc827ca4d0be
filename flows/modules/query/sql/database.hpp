#pragma once

// The in-memory SQLite connection in which one query runs, with a limit on its work.

#include <cstdint>
#include <exception>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include <sluice/flows/modules/query/sql/operations.hpp>

struct sqlite3;
struct sqlite3_context;
struct sqlite3_stmt;
struct sqlite3_value;

namespace sluice::query_module::sql {

/// It has no file, and has Sluice's operations and collation registered. Not thread-safe.
class Database {
 public:
  /// The work allowed, in steps. A step is one instruction of SQLite's, or one byte that is read, computed or put out.
  static constexpr std::uint64_t free_steps = 100'000'000;
  static constexpr std::uint64_t steps_for_each_byte = 200;

  Database(const records::ValueFormats& formats, std::uint64_t content_bytes);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  sqlite3* handle() const { return handle_.get(); }

  /// From then on the connection allows nothing but reading. The statement stays valid as long as this does.
  sqlite3_stmt* prepare(const std::string& sql, const std::vector<std::string>& parameters);

  /// Moves the statement to its next row, if it has one. Throws Error, or Stopped.
  bool step(const std::stop_token& stop);

  /// Throws Error past the limit.
  void spend(std::uint64_t steps);
  std::uint64_t spent() const { return spent_; }

  /// Wraps code that SQLite calls. Returns an SQLite result code, and keeps any exception for step() to rethrow.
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

  /// Throws the cause of a result code that is not success.
  void check(int code);

 private:
  struct Closer {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  struct Binding {
    Database* database;
    const Operation* operation;
  };

  template <class Compute>
  static void answer(sqlite3_context* context, int count, sqlite3_value** cells, Compute compute);
  void add_functions();
  void add_aggregates();

  const records::ValueFormats& formats_;
  std::uint64_t allowed_;
  std::uint64_t spent_ = 0;
  const std::stop_token* stop_ = nullptr;
  std::exception_ptr failure_;
  std::vector<Binding> bindings_;
  Binding own_{this, nullptr};
  std::vector<records::Value> operands_;
  records::Arena arena_;
  std::string buffer_;
  std::unique_ptr<sqlite3, Closer> handle_;
  std::unique_ptr<sqlite3_stmt, Closer> statement_;
};

}  // namespace sluice::query_module::sql
