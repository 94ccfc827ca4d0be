#pragma once

// The handles of one ODBC connection, and its errors. Calls block, so only a Worker's thread makes them.

#include <bit>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sql.h>
#include <sqlext.h>

#include <sluice/flows/modules/sql/client/connection.hpp>
#include <sluice/flows/modules/sql/client/names.hpp>

namespace sluice::sql_module::odbc {

struct FreeHandle {
  SQLSMALLINT type = 0;
  void operator()(SQLHANDLE handle) const { SQLFreeHandle(type, handle); }
};
using Handle = std::unique_ptr<void, FreeHandle>;

/// For ODBC 3. Throws ConnectionFailure.
Handle new_environment();

/// ODBC passes a number in place of a pointer.
inline SQLPOINTER as_attribute(SQLULEN number) { return std::bit_cast<SQLPOINTER>(number); }

/// UTF-16, as unixODBC has it.
using WideText = std::u16string;
static_assert(sizeof(SQLWCHAR) == sizeof(char16_t));
inline SQLWCHAR* wide_data(WideText& text) { return reinterpret_cast<SQLWCHAR*>(text.data()); }
/// What a driver has written into a buffer.
inline std::u16string_view until_null(std::u16string_view buffer) { return buffer.substr(0, buffer.find(u'\0')); }
WideText to_wide(std::string_view utf8);
void append_wide(std::string_view utf8, WideText& out);
void append_utf8(std::u16string_view wide, std::string& out);

/// Seconds ahead of UTC, now.
std::int32_t host_offset();

/// What a driver says of its database.
struct Dialect {
  Product product = Product::other;
  bool is_db2 = false;
  std::string name_quote;
  std::string pattern_escape;
  SQLUSMALLINT name_case = SQL_IC_SENSITIVE;  ///< of names without quotes
  bool has_transactions = true;

  /// For PostgreSQL, the offset from UTC that the session is set to: the host's, at the login. psqlODBC drops the
  /// offset of a timestamptz, so with a zone's rules the hour that comes twice could not be told apart.
  std::optional<std::int32_t> session_offset;
};

class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { close(); }

  /// Throws ConnectionFailure.
  void open(const std::string& connection_string, std::string password, Duration timeout);
  void close();

  const Dialect& dialect() const { return dialect_; }

  /// A new statement, in place of the last one.
  SQLHSTMT new_statement(Duration timeout);
  /// The last statement if it was prepared with this text and these types of parameters, or else a new one.
  SQLHSTMT prepare(const std::string& sql, const std::vector<SQLSMALLINT>& types, Duration timeout);
  SQLHSTMT statement() const { return statement_.get(); }
  void free_statement();

  /// The one function that another thread may call.
  void cancel();

  /// Returns `status` unless it is an error of the statement, for which it throws what errors.hpp has.
  SQLRETURN check(SQLRETURN status);
  [[noreturn]] void fail(SQLSMALLINT handle_type);

  void begin();
  void commit();
  void rollback();

  /// As far as the driver knows.
  bool is_dead();

 private:
  void read_dialect();
  void set_auto_commit(bool is_on);
  bool answers_probe();

  Handle environment_;
  Handle connection_;
  bool is_connected_ = false;
  std::string password_;
  Dialect dialect_;

  std::mutex statement_mutex_;  ///< keeps the handle from being freed during cancel()
  Handle statement_;
  std::string prepared_sql_;
  std::vector<SQLSMALLINT> prepared_types_;
};

}  // namespace sluice::sql_module::odbc
