#pragma once

// One libpq connection, driven without blocking. A command is sent, and its results are then read one by one, a row at
// a time. Input is read only when libpq has no whole result left, so its buffer stays small however slow the reader is.
//
// A wait that is cut short cancels the statement and closes the connection, so that a late cancel request cannot hit
// the next statement.

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/postgresql/login.hpp>
#include <sluice/flows/modules/sql/postgresql/server_errors.hpp>

namespace sluice::sql_module::postgresql {

struct ClearResult {
  void operator()(PGresult* result) const { PQclear(result); }
};
using ResultPtr = std::unique_ptr<PGresult, ClearResult>;

/// One line of `COPY ... TO STDOUT`, with its newline.
struct CopyRow {
  struct Free {
    void operator()(char* memory) const { PQfreemem(memory); }
  };

  std::unique_ptr<char, Free> bytes;
  std::size_t size = 0;
};

/// A small result, as text. A null is the empty text.
using Rows = std::vector<std::vector<std::string>>;

/// Not thread-safe. Its methods throw what errors.hpp lists.
class Session {
 public:
  /// Applies the settings that the driver depends on. `settings` must outlive it.
  Session(Login login, const Settings& settings, const std::stop_token& stop);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() = default;

  const Settings& settings() const { return settings_; }
  const Endpoint& endpoint() const { return login_.endpoint; }
  int server_version() const { return server_version_; }
  /// False for a server before 10, and for other products that speak the protocol.
  bool is_postgresql() const { return is_postgresql_; }
  /// The digits after the point of `money`, which depend on the server's locale.
  std::size_t money_scale() const { return money_scale_; }

  /// Sets the limits of all waits until the next call of this. They must live that long.
  void start_call(const CallLimits& limits) {
    limits_ = &limits;
    wait_.reset();
  }
  const std::stop_token& stop_token() const { return limits_->stop; }

  /// Reads what is left of the last command. The caller then sends the next with libpq, and passes each return value to
  /// sent().
  void start_command(ErrorPlaces places = {});
  /// The same for any number of statements, which end with the first call of next_result().
  void start_pipeline(ErrorPlaces places = {});
  PGconn* connection() const;
  void sent(int status);

  /// Waits until the socket has taken all that was sent. Meanwhile it drops the results of a pipeline, and throws the
  /// first error among them.
  void drain_output();

  /// A row, or the end of a statement. Null at the end of the command.
  ResultPtr next_result();
  void finish_command();

  /// The columns that one statement would give. It is not run.
  ResultPtr describe(const std::string& sql);

  /// `direction` is PGRES_COPY_IN or PGRES_COPY_OUT.
  void start_copy(const std::string& sql, ExecStatusType direction, ErrorPlaces places = {});
  /// It has no bytes after the last. Then call finish_command(), to learn whether the copy has failed.
  CopyRow next_copy_row();
  void send_copy_data(std::string_view data);
  void finish_copy();

  /// The rows of all the statements in `sql`, which must be just one if it has parameters.
  Rows query(const std::string& sql, std::initializer_list<std::string> parameters = {});

  /// Outside a transaction, ends the command soon, by closing the connection if need be. Within one that would undo
  /// earlier work, so the next command reads the rest.
  void abandon_command() noexcept;
  void rollback() noexcept;
  void close() noexcept;

  bool is_in_transaction() const;
  bool is_in_failed_transaction() const;
  bool is_broken();

 private:
  void set_up();
  bool has_required_settings() const;
  Rows send_and_collect(const std::string& sql, std::initializer_list<std::string> parameters);

  enum class Waiting : bool { no, yes };
  ResultPtr take_result(Waiting waiting);
  void check(const PGresult& result);
  void discard_results();
  void end_command();

  bool flush();
  void receive(bool has_output);
  void wait(short events);
  [[noreturn]] void fail();
  void cancel_and_close() noexcept;

  Login login_;
  const Settings& settings_;
  int server_version_;
  bool is_postgresql_ = false;
  std::size_t money_scale_ = 2;

  const CallLimits* limits_ = nullptr;
  CallLimits shortened_limits_;  ///< by the URL's timeouts
  std::function<bool()> is_alive_;
  std::optional<ServerWait> wait_;  ///< made by a call's first wait

  bool has_command_ = false;
  bool command_is_in_transaction_ = false;
  bool is_copying_out_ = false;
  bool is_pipeline_ = false;
  bool is_pipeline_ended_ = false;
  std::size_t open_statements_ = 0;  ///< of a pipeline, whose results are still to come
  ErrorPlaces places_;
};

/// To put in a transaction, so that its commit waits for the disk.
inline constexpr std::string_view make_commit_durable =
    "SELECT pg_catalog.set_config('synchronous_commit', 'on', true) "
    "WHERE pg_catalog.current_setting('synchronous_commit') = 'off'";

}  // namespace sluice::sql_module::postgresql
