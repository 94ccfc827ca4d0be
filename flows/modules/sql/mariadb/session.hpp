#pragma once

// One logged-in handle of libmariadb, with calls that obey a stop and a time limit.
//
// It uses the blocking functions, with MARIADB_OPT_IO_WAIT: the library calls that hook whenever the socket is not
// ready, and the hook waits through ServerWait. So no stack is switched, as by the `_start` and `_cont` functions, and
// no thread has to watch the clock. When the hook gives up, the library closes the connection, and the statement is
// then killed through a new one.

#include <chrono>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <mysql.h>

#include <sluice/flows/modules/sql/mariadb/login.hpp>
#include <sluice/flows/sdk/files.hpp>

namespace sluice::sql_module::mariadb {

/// Owns all of the library's objects. Once it is closed, pointers to them are invalid, and every call() throws.
class Session {
 public:
  /// Logs in, with no database. Throws ConnectionFailure or Stopped.
  static std::unique_ptr<Session> open(const std::shared_ptr<const Options>& options, const JdbcUrl::Host& host,
                                       const std::stop_token& stop);
  Session(std::shared_ptr<const Options> options, JdbcUrl::Host host, const std::stop_token& stop);
  ~Session() { close(); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  const Options& options() const { return *options_; }
  MYSQL* handle() const { return handle_.get(); }

  /// Until this is called, the limits are those of the login. They must outlive the session.
  void use_limits(const CallLimits& limits) { limits_ = &limits; }

  /// Returns what `function` does, which calls the library.
  template <class Function>
  auto call(const Function& function) {
    Session* const outer = enter();
    const auto result = function();
    leave(outer);
    return result;
  }

  /// Throws for the error of the last call().
  [[noreturn]] void fail(MYSQL_STMT* statement = nullptr);

  /// Throws Refusal if the server would answer a request of that size by closing the connection.
  void check_request_size(std::size_t bytes) const;
  std::size_t most_request_bytes() const { return most_request_bytes_; }

  /// Sends a statement, and waits for the start of its first result.
  void send(std::string_view sql);
  /// For a statement with a small result. Returns its first row, in which a null is empty.
  std::vector<std::string> ask(std::string_view sql);

  /// Starts on the rows of what send() has run. They are valid until free_rows().
  MYSQL_RES* open_rows();
  void free_rows() { rows_.reset(); }

  /// From a cache of a few. It is valid until the next prepare().
  MYSQL_STMT* prepare(std::string_view sql, std::size_t parameter_count);
  /// The next prepare() does not return the same statement as the last.
  void retire_last_statement();

  /// Calls `skip` until it returns false. If that takes more than a moment, the statement is killed.
  void drop_results(const std::function<bool()>& skip) noexcept;

  /// Runs a statement even after a stop, and does not wait long. If it fails, the session is closed.
  void clean_up(std::string_view sql) noexcept;

  bool is_in_transaction() const;
  bool is_broken();
  void close() noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  struct Release {
    void operator()(MYSQL* handle) const { mysql_close(handle); }
    void operator()(MYSQL_RES* rows) const { mysql_free_result(rows); }
    void operator()(MYSQL_STMT* statement) const { mysql_stmt_close(statement); }
  };
  struct Prepared {
    std::string sql;
    std::string database;
    Clock::time_point expiry;
    std::unique_ptr<MYSQL_STMT, Release> statement;
  };
  enum class Phase : std::uint8_t { connecting, logging_in, working, dropping };

  void log_in();
  void tune_socket();

  /// Makes this the session of the thread's hook, and returns the one before.
  Session* enter();
  void leave(Session* outer);
  static int wait_hook(my_socket socket, my_bool is_read, int timeout) noexcept;
  bool wait(int socket, bool is_read);
  bool finish_connecting(int socket);

  bool is_server_alive() const;
  /// `what` is `QUERY` or `CONNECTION`. Returns whether the server has confirmed it in time.
  bool kill(std::string_view what) const noexcept;
  void kill_dropped_statement();

  std::shared_ptr<const Options> options_;
  JdbcUrl::Host host_;
  CallLimits login_limits_;
  const CallLimits* limits_ = &login_limits_;
  Phase phase_ = Phase::connecting;

  std::unique_ptr<MYSQL, Release> handle_;
  std::optional<Login> login_;
  std::unique_ptr<MYSQL_RES, Release> rows_;
  std::list<Prepared> prepared_;  ///< the last used first
  os::Descriptor socket_events_;  ///< with TLS, an epoll instance
  unsigned long thread_id_ = 0;
  std::string server_name_;
  std::size_t most_request_bytes_ = kibibytes(64).bytes;
  int connect_error_ = 0;

  // Of the current call.
  CallLimits wait_limits_;
  std::function<bool()> is_alive_;
  std::optional<ServerWait> wait_;
  std::exception_ptr interruption_;
};

}  // namespace sluice::sql_module::mariadb
