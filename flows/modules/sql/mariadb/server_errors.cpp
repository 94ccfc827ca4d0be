#include <algorithm>
#include <array>

#include <errmsg.h>
#include <mysqld_error.h>

#include <sluice/flows/modules/sql/client/errors.hpp>
#include <sluice/flows/modules/sql/mariadb/server_errors.hpp>

namespace sluice::sql_module::mariadb {
namespace {

// MySQL's own, which MariaDB's header lacks.
constexpr unsigned mysql_query_timeout = 3024;
constexpr unsigned mysql_replication_hook_failed = 3100;
constexpr unsigned mysql_rollback_during_commit = 3101;
constexpr unsigned mysql_session_killed = 3169;
constexpr unsigned mysql_lock_nowait = 3572;

// ProxySQL has no server to send the statement to, as during a failover.
constexpr unsigned proxysql_connect_timeout = 9001;

constexpr auto connection_codes =
    std::to_array<unsigned>({ER_CON_COUNT_ERROR, ER_SERVER_SHUTDOWN, ER_CONNECTION_KILLED, ER_MUST_CHANGE_PASSWORD,
                             mysql_session_killed, proxysql_connect_timeout});

constexpr auto transient_codes = std::to_array<unsigned>(
    {// Locks and conflicts
     ER_LOCK_WAIT_TIMEOUT, ER_LOCK_DEADLOCK, ER_XA_RBDEADLOCK, ER_CHECKREAD, ER_TABLE_DEF_CHANGED, ER_NEED_REPREPARE,
     ER_QUERY_INTERRUPTED, ER_LOCK_ABORTED, mysql_lock_nowait, mysql_rollback_during_commit,
     // The disk. 3 and 28 are the server's codes for a failed write and for no space.
     3, 28, ER_DISK_FULL, ER_RECORD_FILE_FULL, ER_ERROR_ON_WRITE, ER_TEMP_FILE_WRITE_FAILURE, ER_GET_ERRNO,
     ER_GET_TEMPORARY_ERRMSG, ER_ERROR_DURING_COMMIT, ER_BINLOG_LOGGING_IMPOSSIBLE, mysql_replication_hook_failed,
     // Other resources
     ER_OUTOFMEMORY, ER_OUT_OF_RESOURCES, ER_CANT_CREATE_THREAD, ER_TOO_MANY_USER_CONNECTIONS, ER_USER_LIMIT_REACHED,
     ER_TOO_MANY_CONCURRENT_TRXS, ER_MAX_PREPARED_STMT_COUNT_REACHED});

template <class Codes>
bool is_among(unsigned code, const Codes& codes) {
  return std::ranges::find(codes, code) != codes.end();
}

bool is_read_only(const ServerError& error) {
  // The same code reports other options, such as --secure-file-priv.
  if (error.code == ER_OPTION_PREVENTS_STATEMENT) return error.message.find("read-only") != std::string::npos;
  return error.code == ER_READ_ONLY_MODE || error.code == ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION ||
         error.code == ER_OPEN_AS_READONLY;
}

bool is_too_large(unsigned code) { return code == ER_NET_PACKET_TOO_LARGE || code == CR_NET_PACKET_TOO_LARGE; }

bool is_disconnection(const ServerError& error) {
  return error.is_from_library() || error.sql_state.starts_with("08") || is_among(error.code, connection_codes);
}

}  // namespace

bool ServerError::is_from_library() const {
  return code == 0 || (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) ||
         (code >= CER_MIN_ERROR && code <= CER_MAX_ERROR);
}

bool ServerError::is_transient() const { return is_read_only(*this) || is_among(code, transient_codes); }

bool ServerError::ends_connection() const { return is_disconnection(*this) || is_read_only(*this); }

void ServerError::raise() const {
  if (is_too_large(code)) throw Refusal(message, sql_state, static_cast<int>(code));
  // The library hides a server's error whose number is among its own. Proxies send those for a server that is gone.
  if (code == CR_MALFORMED_PACKET) {
    throw ConnectionFailure(
        "{}; if a trigger or procedure has a SIGNAL, its MYSQL_ERRNO must not be from {} to {} or from {} to {}",
        message, CR_MIN_ERROR, CR_MAX_ERROR, CER_MIN_ERROR, CER_MAX_ERROR);
  }
  if (is_disconnection(*this)) throw ConnectionFailure(message);
  if (is_transient()) throw TransientFailure(message);
  if (code == ER_STATEMENT_TIMEOUT || code == mysql_query_timeout) throw StatementTimeout(message);
  throw Refusal(message, sql_state, static_cast<int>(code));
}

}  // namespace sluice::sql_module::mariadb
