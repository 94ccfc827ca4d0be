#include <array>
#include <utility>

#include <openssl/ssl.h>
#include <poll.h>

#include <sluice/flows/modules/sql/client/blocking_call.hpp>
#include <sluice/flows/modules/sql/postgresql/session.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::postgresql {
namespace {

const CallLimits abandon_limits{.timeout = std::chrono::milliseconds(250)};
const CallLimits cancel_limits{.timeout = std::chrono::milliseconds(500)};
const CallLimits rollback_limits{.timeout = std::chrono::seconds(1)};

/// libpq may take only a part of a TLS record, and poll() does not see the rest.
bool has_decrypted_input(PGconn* connection) {
  const auto* const tls = static_cast<const SSL*>(PQsslStruct(connection, "OpenSSL"));
  return tls != nullptr && SSL_pending(tls) > 0;
}

bool is_copy(ExecStatusType status) {
  return status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH;
}

}  // namespace

PGconn* Session::connection() const {
  if (!login_.connection) throw ConnectionFailure("the connection to PostgreSQL is closed");
  return login_.connection.get();
}

void Session::start_pipeline(ErrorPlaces places) {
  start_command(std::move(places));
  if (PQenterPipelineMode(connection()) != 1) fail();
  has_command_ = is_pipeline_ = true;
}

void Session::sent(int status) {
  if (status != 1) {
    if (PQstatus(connection()) == CONNECTION_BAD) fail();
    const std::string message = one_line(PQerrorMessage(connection()));  // such as of too many parameters
    close();
    throw Refusal(message);
  }
  has_command_ = true;
  ++open_statements_;
  PQsetSingleRowMode(connection());
}

void Session::drain_output() {
  if (stop_token().stop_requested()) {
    cancel_and_close();
    throw Stopped();
  }
  if (PQconsumeInput(connection()) != 1) fail();
  for (;;) {
    const bool has_output = flush();
    if (is_pipeline_) {
      while (const ResultPtr result = take_result(Waiting::no)) check(*result);
    } else {
      PQisBusy(connection());  // drops the notices that have come
    }
    if (!has_output) return;
    receive(true);
  }
}

ResultPtr Session::next_result() {
  ResultPtr result = take_result(Waiting::yes);
  if (result) check(*result);
  return result;
}

void Session::finish_command() {
  while (next_result()) continue;
}

ResultPtr Session::describe(const std::string& sql) {
  start_pipeline();
  sent(PQsendPrepare(connection(), "", sql.c_str(), 0, nullptr));
  sent(PQsendDescribePrepared(connection(), ""));
  ResultPtr last;
  while (ResultPtr result = next_result()) last = std::move(result);
  return last;
}

void Session::start_copy(const std::string& sql, ExecStatusType direction, ErrorPlaces places) {
  start_command(std::move(places));
  sent(PQsendQuery(connection(), sql.c_str()));
  const ResultPtr result = take_result(Waiting::yes);
  if (result && PQresultStatus(result.get()) != direction) check(*result);
  is_copying_out_ = direction == PGRES_COPY_OUT;
}

CopyRow Session::next_copy_row() {
  PGconn* const link = connection();
  while (is_copying_out_) {
    char* bytes = nullptr;
    const int size = PQgetCopyData(link, &bytes, 1);
    if (size > 0) return {decltype(CopyRow::bytes)(bytes), static_cast<std::size_t>(size)};
    if (size < -1) fail();
    is_copying_out_ = size == 0;
    if (is_copying_out_) receive(false);
  }
  return {};
}

void Session::send_copy_data(std::string_view data) {
  if (PQputCopyData(connection(), data.data(), static_cast<int>(data.size())) != 1) fail();
  drain_output();
}

void Session::finish_copy() {
  if (PQputCopyEnd(connection(), nullptr) != 1) fail();
  finish_command();
}

Rows Session::query(const std::string& sql, std::initializer_list<std::string> parameters) {
  start_command();
  return send_and_collect(sql, parameters);
}

Rows Session::send_and_collect(const std::string& sql, std::initializer_list<std::string> parameters) {
  std::vector<const char*> values;
  for (const std::string& parameter : parameters) {
    if (parameter.find('\0') != std::string::npos) throw Refusal("a name cannot have a NUL character", "22021");
    values.push_back(parameter.c_str());
  }
  sent(values.empty() ? PQsendQuery(connection(), sql.c_str())
                      : PQsendQueryParams(connection(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                                          values.data(), nullptr, nullptr, 0));
  Rows rows;
  while (const ResultPtr result = next_result()) {
    if (PQntuples(result.get()) == 0) continue;
    std::vector<std::string>& row = rows.emplace_back();
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      row.emplace_back(PQgetvalue(result.get(), 0, column));
    }
  }
  return rows;
}

void Session::abandon_command() noexcept {
  if (!has_command_ || command_is_in_transaction_) return;
  try {
    start_call(abandon_limits);
    discard_results();
  } catch (const std::exception&) {
    close();
  }
}

void Session::rollback() noexcept {
  try {
    start_call(rollback_limits);
    discard_results();
    if (is_in_transaction()) send_and_collect("ROLLBACK", {});
  } catch (const std::exception&) {
    close();
  }
}

bool Session::is_in_transaction() const {
  if (has_command_) return command_is_in_transaction_;
  return PQtransactionStatus(login_.connection.get()) == PQTRANS_INTRANS || is_in_failed_transaction();
}

bool Session::is_in_failed_transaction() const {
  return PQtransactionStatus(login_.connection.get()) == PQTRANS_INERROR;
}

bool Session::is_broken() {
  // A server that ends an idle connection says why, and then closes it.
  for (int reads = 0; reads < 2 && login_.connection && !has_command_; ++reads) {
    pollfd input{.fd = PQsocket(connection()), .events = POLLIN, .revents = 0};
    if (poll(&input, 1, 0) <= 0) break;
    if (PQconsumeInput(connection()) != 1) close();
  }
  return PQstatus(login_.connection.get()) != CONNECTION_OK;
}

/// Returns errors as results. Null at the end of the command, or if there is none yet and it is not to wait.
ResultPtr Session::take_result(Waiting waiting) {
  while (next_copy_row().bytes) continue;
  PGconn* const link = connection();
  if (is_pipeline_ && waiting == Waiting::yes && !std::exchange(is_pipeline_ended_, true)) {
    if (PQpipelineSync(link) != 1) fail();
  }
  while (has_command_) {
    if (waiting == Waiting::no && (open_statements_ == 0 || PQisBusy(link) != 0)) return nullptr;
    while (PQisBusy(link) != 0) {
      const bool has_output = flush();  // it may read too
      if (PQisBusy(link) != 0) receive(has_output);
    }
    ResultPtr result(PQgetResult(link));
    if (result && PQresultStatus(result.get()) != PGRES_PIPELINE_SYNC) return result;
    if (PQstatus(link) == CONNECTION_BAD) fail();
    if (result || !is_pipeline_) {
      end_command();
    } else {
      --open_statements_;
      PQsetSingleRowMode(link);
    }
  }
  return nullptr;
}

void Session::check(const PGresult& result) {
  const ExecStatusType status = PQresultStatus(&result);
  if (is_copy(status)) {
    cancel_and_close();
    refuse_copy();
  }
  if (status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE) return;
  const ServerError error(result, places_, settings_.shows_error_detail);
  if (error.ends_connection) {
    close();
  } else {
    discard_results();
  }
  std::rethrow_exception(error.exception);
}

void Session::discard_results() {
  while (const ResultPtr result = take_result(Waiting::yes)) {
    const ExecStatusType status = PQresultStatus(result.get());
    if (is_copy(status) && (status != PGRES_COPY_IN || PQputCopyEnd(connection(), "rolled back") != 1)) fail();
  }
}

void Session::end_command() {
  if (is_pipeline_ && PQexitPipelineMode(connection()) != 1) fail();
  has_command_ = is_pipeline_ = is_pipeline_ended_ = false;
  open_statements_ = 0;
  while (PGnotify* notification = PQnotifies(connection())) PQfreemem(notification);
}

/// Returns whether some output is left.
bool Session::flush() {
  const int status = PQflush(connection());
  if (status < 0) fail();
  return status > 0;
}

void Session::receive(bool has_output) {
  if (!has_decrypted_input(connection())) wait(has_output ? POLLIN | POLLOUT : POLLIN);
  if (PQconsumeInput(connection()) != 1) fail();
}

void Session::wait(short events) {
  if (!wait_) {
    const Duration timeout = limits_->timeout > Duration::zero() ? limits_->timeout : settings_.query_timeout;
    shortened_limits_ = {limits_->stop, shorter_limit(timeout, settings_.socket_timeout)};
    wait_.emplace(shortened_limits_, is_alive_);
  }
  try {
    wait_->wait(PQsocket(connection()), events);
  } catch (const StatementTimeout&) {
    cancel_and_close();
    if (shortened_limits_.timeout != settings_.socket_timeout) throw;
    throw ConnectionFailure("PostgreSQL has not answered within the socketTimeout of {}",
                            to_text(settings_.socket_timeout));
  } catch (const Exception&) {
    cancel_and_close();
    throw;
  }
}

void Session::fail() {
  const std::string message = one_line(PQerrorMessage(connection()));
  close();
  throw ConnectionFailure("the connection to PostgreSQL has failed: {}", message);
}

void Session::cancel_and_close() noexcept {
  try {
    const std::shared_ptr<PGcancel> request(PQgetCancel(login_.connection.get()), PQfreeCancel);
    call_within(cancel_limits, [request] {
      std::array<char, 256> problem{};
      return PQcancel(request.get(), problem.data(), static_cast<int>(problem.size()));
    });
    close();
  } catch (const std::exception&) {
    close();  // the server then ends the statement when it next sends
  }
}

void Session::close() noexcept {
  login_.connection.reset();
  has_command_ = is_copying_out_ = is_pipeline_ = false;
}

}  // namespace sluice::sql_module::postgresql
