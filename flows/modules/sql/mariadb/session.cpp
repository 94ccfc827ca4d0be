#include <algorithm>
#include <cerrno>
#include <system_error>

#include <errmsg.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <sluice/flows/modules/sql/client/blocking_call.hpp>
#include <sluice/flows/modules/sql/mariadb/server_errors.hpp>
#include <sluice/flows/modules/sql/mariadb/session.hpp>
#include <sluice/flows/sdk/text.hpp>
#include <sluice/flows/sdk/threads.hpp>

namespace sluice::sql_module::mariadb {
namespace {

using namespace std::chrono_literals;

constexpr Duration clean_up_timeout = 2s;
constexpr std::chrono::milliseconds patience_with_dropped_rows = 50ms;
constexpr std::size_t most_prepared_statements = 16;
/// The library keeps the column names that a statement had when it was prepared, though the table may be altered.
constexpr Duration life_of_prepared_query = 1s;

/// The library's hook takes no argument that could name the session.
thread_local Session* calling_session = nullptr;

bool is_ready(int descriptor, short events, std::chrono::milliseconds longest) {
  pollfd entry{.fd = descriptor, .events = events, .revents = 0};
  return poll(&entry, 1, static_cast<int>(longest.count())) > 0;
}

MYSQL* new_handle() {
  static const bool is_initialized = mysql_library_init(0, nullptr, nullptr) == 0;
  MYSQL* const handle = is_initialized ? mysql_init(nullptr) : nullptr;
  if (handle == nullptr) throw ConnectionFailure("libmariadb cannot start");
  return handle;
}

std::string_view login_advice(const ServerError& error, const Options& options, bool has_tls) {
  if (error.code == CR_SSL_CONNECTION_ERROR && options.tls >= TlsMode::verify_authority) {
    return "; the certificate must name the URL's host, and come from the system's authorities or serverSslCert";
  }
  if (error.code == CR_PLUGIN_NOT_ALLOWED) return "; set sslMode to require TLS, or name the plugin in restrictedAuth";
  if (error.code == CR_UNKNOWN_ERROR && !has_tls && !options.may_ask_for_public_key) {
    return "; caching_sha2_password needs TLS, serverRSAPublicKeyFile or allowPublicKeyRetrieval=true";
  }
  return "";
}

}  // namespace

std::unique_ptr<Session> Session::open(const std::shared_ptr<const Options>& options, const JdbcUrl::Host& host,
                                       const std::stop_token& stop) {
  // Looking up the host's name cannot be interrupted.
  return run_abandonable([options, host, stop] { return std::make_unique<Session>(options, host, stop); }, stop);
}

Session::Session(std::shared_ptr<const Options> options, JdbcUrl::Host host, const std::stop_token& stop)
    : options_(std::move(options)),
      host_(std::move(host)),
      login_limits_{stop, options_->connect_timeout},
      handle_(new_handle()) {
  try {
    log_in();
    tune_socket();
    phase_ = Phase::working;
    const std::vector<std::string> facts = ask("SELECT @@max_allowed_packet, CONCAT(@@hostname, ':', @@port)");
    most_request_bytes_ = std::min<std::size_t>(parse_integer(facts.at(0)).value_or(0), records::max_record_size.bytes);
    server_name_ = facts.at(1);
  } catch (const StatementTimeout& timeout) {
    throw ConnectionFailure(timeout.what());
  } catch (const TransientFailure& failure) {
    throw LoginRefused(failure.what());
  } catch (const Error& error) {
    throw LoginRefused(error.what());
  }
  thread_id_ = mysql_thread_id(handle());
  is_alive_ = [this] { return is_server_alive(); };
}

void Session::log_in() {
  const Options& options = *options_;
  login_.emplace(handle(), options);
  mysql_optionsv(handle(), MARIADB_OPT_IO_WAIT, reinterpret_cast<void*>(&wait_hook));
  const unsigned long flags = CLIENT_MULTI_RESULTS | CLIENT_REMEMBER_OPTIONS |
                              (options.counts_found_rows ? CLIENT_FOUND_ROWS : 0) |
                              (options.allows_several_statements ? CLIENT_MULTI_STATEMENTS : 0);
  const MYSQL* const connected = call([&] {
    return mysql_real_connect(handle(), host_.name.c_str(), options.user.c_str(), options.password.c_str(), nullptr,
                              *host_.port, nullptr, flags);
  });
  login_.reset();
  const bool has_tls = (handle()->client_flag & CLIENT_SSL) != 0;
  if (connected != nullptr) {
    SLUICE_ASSERT(has_tls || options.tls < TlsMode::required);
    return;
  }
  if (phase_ == Phase::connecting && connect_error_ != 0) {
    throw ConnectionFailure(std::generic_category().message(connect_error_));
  }
  const ServerError error{mysql_errno(handle()), "", mysql_error(handle())};
  if (!error.is_from_library()) throw LoginRefused(error.message);
  throw ConnectionFailure("{}{}", error.message, login_advice(error, options, has_tls));
}

void Session::tune_socket() {
  const int socket = mysql_get_socket(handle());
  const auto set = [&](int level, int option, int value) { setsockopt(socket, level, option, &value, sizeof value); };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000);  // keepalive does not start while a request is unacknowledged
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);  // or OpenSSL would wait without the hook
  if (mysql_get_ssl_cipher(handle()) == nullptr) return;

  // With TLS, the library asks the hook to wait for input even when it is writing. So any change ends the wait.
  socket_events_.reset(epoll_create1(EPOLL_CLOEXEC));
  epoll_event changes{.events = EPOLLIN | EPOLLOUT | EPOLLET, .data = {}};
  if (epoll_ctl(socket_events_.number(), EPOLL_CTL_ADD, socket, &changes) != 0) {
    throw ConnectionFailure("cannot watch the socket: {}", std::generic_category().message(errno));
  }
}

Session* Session::enter() {
  if (!handle_) throw ConnectionFailure("the connection to the database is closed");
  if (limits_->stop.stop_requested()) throw Stopped();
  wait_.reset();
  return std::exchange(calling_session, this);
}

void Session::leave(Session* outer) {
  calling_session = outer;
  if (!interruption_) return;
  close();
  try {
    std::rethrow_exception(std::exchange(interruption_, nullptr));
  } catch (const ConnectionFailure&) {
    throw;
  } catch (const StatementTimeout& timeout) {
    kill("CONNECTION");
    if (wait_limits_.timeout == limits_->timeout) throw;
    throw ConnectionFailure("{}, which is the URL's socketTimeout", timeout.what());
  } catch (...) {
    kill("CONNECTION");
    throw;
  }
}

int Session::wait_hook(my_socket socket, my_bool is_read, int /*timeout*/) noexcept {
  Session* const session = calling_session;
  if (session == nullptr || session->interruption_) return 0;
  try {
    return session->wait(socket, is_read != 0) ? 1 : 0;
  } catch (...) {
    session->interruption_ = std::current_exception();
    return 0;
  }
}

bool Session::wait(int socket, bool is_read) {
  if (!wait_) {
    wait_limits_ = {limits_->stop, shorter_limit(limits_->timeout, options_->socket_timeout)};
    wait_.emplace(wait_limits_, is_alive_);
  }
  if (phase_ == Phase::connecting && !is_read) return finish_connecting(socket);
  if (phase_ == Phase::dropping && !is_ready(socket, POLLIN, patience_with_dropped_rows)) kill_dropped_statement();
  if (socket_events_.number() < 0) {
    wait_->wait(socket, is_read ? POLLIN : POLLOUT);
  } else {
    wait_->wait(socket_events_.number(), POLLIN);
    epoll_event change{};
    epoll_wait(socket_events_.number(), &change, 1, 0);
  }
  return true;
}

bool Session::finish_connecting(int socket) {
  wait_->wait(socket, POLLOUT);
  socklen_t size = sizeof connect_error_;
  if (getsockopt(socket, SOL_SOCKET, SO_ERROR, &connect_error_, &size) != 0 || connect_error_ != 0) return false;
  login_->choose_tls(socket, *wait_);
  phase_ = Phase::logging_in;
  return true;
}

bool Session::is_server_alive() const {
  try {
    open(options_, host_, limits_->stop);
    return true;
  } catch (const LoginRefused&) {
    return true;
  } catch (const ConnectionFailure&) {
    return false;
  }
}

bool Session::kill(std::string_view what) const noexcept {
  if (thread_id_ == 0) return false;
  try {
    const std::string sql = fmt::format("KILL {} {}", what, thread_id_);
    const auto send_kill = [options = options_, host = host_, name = server_name_, sql] {
      Session other(options, host, {});
      // Behind a load balancer this may be another server, where the id is someone else's.
      if (other.server_name_ != name) return false;
      other.thread_id_ = 0;
      other.send(sql);
      return true;
    };
    return call_within({{}, clean_up_timeout}, send_kill).value_or(false);
  } catch (const std::exception&) {
    return false;
  }
}

void Session::fail(MYSQL_STMT* statement) {
  // An error among a statement's rows is set only on the connection.
  const ServerError error =
      statement != nullptr && mysql_stmt_errno(statement) != 0
          ? ServerError{mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement), mysql_stmt_error(statement)}
          : ServerError{mysql_errno(handle()), mysql_sqlstate(handle()), mysql_error(handle())};
  if (error.ends_connection()) {
    close();
  } else if (is_in_transaction()) {
    clean_up("DO 0");  // an error comes without the server's status, though it may have ended the transaction
  }
  error.raise();
}

void Session::check_request_size(std::size_t bytes) const {
  constexpr std::size_t header_bytes = 32;
  constexpr int packet_too_large = 1153;
  if (bytes + header_bytes < most_request_bytes_) return;
  throw Refusal(fmt::format("the statement and its values take {}, and max_allowed_packet allows {}",
                            to_text(ByteSize{bytes}), to_text(ByteSize{most_request_bytes_})),
                "HY000", packet_too_large);
}

void Session::send(std::string_view sql) {
  check_request_size(sql.size());
  if (sql.empty()) sql = " ";  // the library takes a length of zero to mean a C string
  if (call([&] { return mysql_real_query(handle(), sql.data(), sql.size()); }) != 0) fail();
}

std::vector<std::string> Session::ask(std::string_view sql) {
  send(sql);
  std::vector<std::string> values;
  for (int status = 0; status == 0;) {
    const std::unique_ptr<MYSQL_RES, Release> rows(call([&] { return mysql_store_result(handle()); }));
    if (!rows && mysql_field_count(handle()) != 0) fail();
    if (MYSQL_ROW row = rows && values.empty() ? mysql_fetch_row(rows.get()) : nullptr) {
      for (const char* const value : std::span(row, mysql_num_fields(rows.get()))) {
        values.emplace_back(value != nullptr ? value : "");
      }
    }
    status = mysql_more_results(handle()) != 0 ? call([&] { return mysql_next_result(handle()); }) : -1;
    if (status > 0) fail();
  }
  return values;
}

MYSQL_RES* Session::open_rows() {
  rows_.reset(mysql_use_result(handle()));
  if (!rows_) fail();
  return rows_.get();
}

MYSQL_STMT* Session::prepare(std::string_view sql, std::size_t parameter_count) {
  check_request_size(sql.size());
  // A statement stays with the database that was in use when it was prepared.
  const std::string database = call([&] { return handle()->db != nullptr ? handle()->db : ""; });
  std::erase_if(prepared_, [now = Clock::now()](const Prepared& it) { return it.expiry <= now; });
  const auto found =
      std::ranges::find_if(prepared_, [&](const Prepared& it) { return it.sql == sql && it.database == database; });
  if (found != prepared_.end()) {
    prepared_.splice(prepared_.begin(), prepared_, found);
  } else {
    if (prepared_.size() == most_prepared_statements) prepared_.pop_back();
    Prepared& fresh = prepared_.emplace_front(std::string(sql), database, Clock::time_point::min());
    fresh.statement.reset(mysql_stmt_init(handle()));
    MYSQL_STMT* const statement = fresh.statement.get();
    if (statement == nullptr) fail();
    if (call([&] { return mysql_stmt_prepare(statement, fresh.sql.c_str(), sql.size()); }) != 0) fail(statement);
    const bool gives_rows = mysql_stmt_field_count(statement) != 0;
    fresh.expiry = gives_rows ? Clock::now() + life_of_prepared_query : Clock::time_point::max();
  }
  MYSQL_STMT* const statement = prepared_.front().statement.get();
  if (const std::size_t wanted = mysql_stmt_param_count(statement); wanted != parameter_count) {
    throw Refusal(fmt::format("the statement has {} parameters, and {} were given", wanted, parameter_count), "07001");
  }
  return statement;
}

void Session::retire_last_statement() {
  if (!prepared_.empty()) prepared_.front().expiry = Clock::time_point::min();
}

void Session::kill_dropped_statement() {
  phase_ = Phase::working;
  if (!kill("QUERY")) throw ConnectionFailure("the statement cannot be killed");
}

void Session::drop_results(const std::function<bool()>& skip) noexcept {
  const CallLimits brief{{}, clean_up_timeout};
  const CallLimits* const usual = std::exchange(limits_, &brief);
  phase_ = Phase::dropping;
  bool is_in_step = true;
  try {
    const Clock::time_point start = Clock::now();
    while (skip()) {
      if (phase_ == Phase::dropping && Clock::now() - start > patience_with_dropped_rows) kill_dropped_statement();
    }
  } catch (const Exception& failure) {
    // Any error from the server is the end of the results.
    is_in_step = dynamic_cast<const ConnectionFailure*>(&failure) == nullptr;
  } catch (const std::exception&) {
    is_in_step = false;
  }
  if (!is_in_step) close();
  phase_ = Phase::working;
  limits_ = usual;
}

void Session::clean_up(std::string_view sql) noexcept {
  const CallLimits brief{{}, clean_up_timeout};
  const CallLimits* const usual = std::exchange(limits_, &brief);
  const unsigned long id = std::exchange(thread_id_, 0);  // there is no need to kill it if it takes long
  try {
    if (call([&] { return mysql_real_query(handle(), sql.data(), sql.size()); }) != 0) close();
  } catch (const std::exception&) {
    close();
  }
  thread_id_ = id;
  limits_ = usual;
}

bool Session::is_in_transaction() const { return handle_ && (handle_->server_status & SERVER_STATUS_IN_TRANS) != 0; }

bool Session::is_broken() {
  if (!handle_) return true;
  const int socket = mysql_get_socket(handle());
  return socket < 0 || is_ready(socket, POLLRDHUP, 0ms);
}

void Session::close() noexcept {
  if (!handle_) return;
  // Freeing rows or a statement would first read all that the server has yet to send.
  if (rows_) shutdown(mysql_get_socket(handle()), SHUT_RDWR);
  Session* const outer = std::exchange(calling_session, nullptr);
  login_.reset();
  handle_.reset();
  handle_.reset();
  prepared_.clear();
  socket_events_.reset();
  calling_session = outer;
}

}  // namespace sluice::sql_module::mariadb
