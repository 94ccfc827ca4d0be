#include <algorithm>
#include <initializer_list>

#include <sluice/flows/modules/sql/mariadb/server_errors.hpp>
#include <sluice/flows/modules/sql/odbc/diagnostic.hpp>
#include <sluice/flows/modules/sql/postgresql/server_errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::odbc {
namespace {

bool is_among(int code, std::initializer_list<int> codes) { return std::ranges::find(codes, code) != codes.end(); }

bool starts_with_any(std::string_view state, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return state.starts_with(start); });
}

/// These drivers give most errors a general state.
Blame blame_by_vendor_code(const Diagnostic& error, Product product) {
  const int code = error.vendor_code;
  switch (product) {
    case Product::sql_server:
      // A shutdown, a killed session, a database that is offline or failing over, and one that is read-only.
      if (is_among(code, {596, 6005, 942, 976, 983, 40197, 40613, 3906})) return Blame::connection;
      // Locks and conflicts, a full log or file group, no memory, and Azure's limits.
      return is_among(code, {1204, 1205, 1222, 3960, 41301, 41302, 41305, 41325, 9002, 1101, 1105, 701, 8645, 10928,
                             10929, 40501, 40544})
                 ? Blame::transient
                 : Blame::statement;
    case Product::oracle:
      if (is_among(code, {28, 1012, 1033, 1034, 1089, 1092, 2396, 3113, 3114, 3135, 12152, 12537, 12547, 12570, 12571,
                          16000, 25402, 25408})) {
        return Blame::connection;
      }
      // Locks and conflicts, a full tablespace or archive, no memory, and a cancelled call.
      return is_among(code, {54, 60, 1555, 4021, 8177, 30006, 257, 1536, 1652, 1653, 1654, 1688, 1691, 30036, 4030,
                             4031, 1013})
                 ? Blame::transient
                 : Blame::statement;
    case Product::mysql: {
      const mariadb::ServerError server{static_cast<unsigned>(code), error.state, error.message};
      if (code == 0) return Blame::statement;
      if (server.ends_connection()) return Blame::connection;
      return server.is_transient() ? Blame::transient : Blame::statement;
    }
    case Product::sqlite:
      // Busy, locked, no memory, read-only, interrupted, an I/O error, and full.
      return is_among(code, {5, 6, 7, 8, 9, 10, 13}) ? Blame::transient : Blame::statement;
    default:
      return Blame::statement;
  }
}

}  // namespace

Diagnostic Diagnostic::read(SQLSMALLINT handle_type, SQLHANDLE handle, std::string_view password) {
  constexpr SQLSMALLINT most_records = 4;
  constexpr SQLSMALLINT most_letters = 2048;
  Diagnostic error;
  for (SQLSMALLINT number = 1; number <= most_records; ++number) {
    WideText state(SQL_SQLSTATE_SIZE + 1, 0);
    WideText text(most_letters + 1, 0);
    SQLINTEGER code = 0;
    SQLSMALLINT size = 0;
    if (!SQL_SUCCEEDED(SQLGetDiagRecW(handle_type, handle, number, wide_data(state), &code, wide_data(text),
                                      most_letters, &size))) {
      break;
    }
    // Warnings may come before the error.
    if (error.state.empty() || error.state.starts_with("01") || error.state.starts_with("00")) {
      error.state.clear();
      append_utf8(until_null(state), error.state);
      error.vendor_code = code;
    }
    std::string line;
    append_utf8(until_null(text), line);
    if (error.message.find(line) == std::string::npos) error.message += (error.message.empty() ? "" : " ") + line;
  }
  std::ranges::replace(error.message, '\n', ' ');
  error.message = trim(error.message);
  if (error.message.empty()) error.message = "the ODBC driver has failed, and does not say why";
  constexpr std::string_view mask = "********";
  for (std::size_t at = password.empty() ? std::string::npos : error.message.find(password); at != std::string::npos;
       at = error.message.find(password, at + mask.size())) {
    error.message.replace(at, password.size(), mask);
  }
  return error;
}

Blame Diagnostic::blame(Product product) const {
  // A read-only server is left, since after a failover a new connection may reach the one that takes writes.
  if (state == "25006") return Blame::connection;
  if (product == Product::postgresql && !is_vague()) return postgresql::blame_for_state(state);
  if (starts_with_any(state, {"08", "57P", "25P03", "40003", "HYT01"})) return Blame::connection;
  if (state == "HYT00") return Blame::timeout;
  if (const Blame blame = blame_by_vendor_code(*this, product); blame != Blame::statement) return blame;
  // 40002 is a deferred constraint. Db2 and the relatives of PostgreSQL report lacking resources in 53, 57 or 58.
  const bool is_transient =
      state != "40002" && state != "57016" &&
      starts_with_any(state, {"40", "53", "55006", "55P03", "57", "58", "HY001", "HY008", "HY013"});
  return is_transient ? Blame::transient : Blame::statement;
}

}  // namespace sluice::sql_module::odbc
