#include <algorithm>
#include <utility>

#include <sluice/flows/modules/kafka/client/connection_health.hpp>

namespace sluice::kafka_module {
namespace {

/// In this time a cut connection is made again, or the next of the bootstrap servers is tried.
constexpr std::chrono::seconds grace(2);

/// A broker that wants SASL from a client that has none ends the connection sooner than this.
constexpr std::chrono::seconds settling_time(1);

/// librdkafka does not try a broker again that it has no need of, so such a failure is forgotten.
constexpr std::chrono::minutes problem_lifetime(2);

}  // namespace

void ConnectionHealth::note_state(std::string_view state) {
  const std::scoped_lock lock(mutex_);
  recover_idle_connections();
  Connection& connection = connections_[std::this_thread::get_id()];
  if (state == "CONNECT") connection.is_first_attempt = connection.reason.empty();
  if (state == "UP" && !connection.is_answering) connection.up_since = Clock::now();
  if (state != "DOWN") return;
  connection.up_since.reset();
  // librdkafka logs a failure that repeats only twice a minute.
  if (!connection.is_answering && !connection.reason.empty()) record(connection.reason);
  connection.is_answering = connection.is_first_attempt = false;
}

void ConnectionHealth::note_failure(std::string reason) {
  const std::scoped_lock lock(mutex_);
  recover_idle_connections();
  record(reason);
  connections_[std::this_thread::get_id()] = {.reason = std::move(reason)};
}

void ConnectionHealth::record(const std::string& reason) {
  problem_ = {std::this_thread::get_id(), reason, Clock::now()};
  if (!failing_since_) failing_since_ = problem_->time;
  has_timed_out_ = has_timed_out_ || reason.find("timed out") != std::string::npos;
}

void ConnectionHealth::note_answer() {
  const std::scoped_lock lock(mutex_);
  // librdkafka tells of some answers again, on the thread that handles them.
  const auto found = connections_.find(std::this_thread::get_id());
  if (found != connections_.end()) recover(found->first, found->second);
}

void ConnectionHealth::recover(std::thread::id id, Connection& connection) {
  connection.is_answering = true;
  connection.is_first_attempt = false;
  connection.up_since.reset();
  failing_since_.reset();
  has_timed_out_ = false;
  if (problem_ && problem_->connection == id) problem_.reset();
}

// A client that has nothing to ask sends no request after the handshake.
void ConnectionHealth::recover_idle_connections() {
  const auto now = Clock::now();
  for (auto& [id, connection] : connections_) {
    if (connection.up_since && now - *connection.up_since >= settling_time) recover(id, connection);
  }
}

// If the network falls silent, a connection that has nothing to ask does not notice. So it counts for nothing once
// another has timed out.
bool ConnectionHealth::lacks_brokers() const {
  const auto is_hopeful = [](const auto& entry) { return entry.second.is_answering || entry.second.is_first_attempt; };
  return failing_since_ && problem_ && (has_timed_out_ || std::ranges::none_of(connections_, is_hopeful));
}

bool ConnectionHealth::is_cut_off() {
  const std::scoped_lock lock(mutex_);
  recover_idle_connections();
  return lacks_brokers();
}

std::string ConnectionHealth::outage() {
  const std::scoped_lock lock(mutex_);
  recover_idle_connections();
  return lacks_brokers() && Clock::now() - *failing_since_ >= grace ? problem_->reason : "";
}

std::string ConnectionHealth::last_problem() {
  const std::scoped_lock lock(mutex_);
  recover_idle_connections();
  return problem_ && Clock::now() - problem_->time < problem_lifetime ? problem_->reason : "";
}

}  // namespace sluice::kafka_module
