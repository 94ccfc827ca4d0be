#include <algorithm>
#include <utility>

#include <sluice/flows/modules/kafka/client/connection_health.hpp>

namespace sluice::kafka_module {
namespace {

/// In this time a cut connection is made again, or the next of the bootstrap servers is tried.
constexpr std::chrono::seconds grace(2);

/// librdkafka does not try a broker again that it has no need of, so such a failure is forgotten.
constexpr std::chrono::minutes problem_lifetime(2);

}  // namespace

void ConnectionHealth::note_state(std::string_view state) {
  const std::scoped_lock lock(mutex_);
  Connection& connection = connections_[std::this_thread::get_id()];
  if (state == "CONNECT") connection.is_first_attempt = connection.reason.empty();
  if (state != "DOWN") return;
  // librdkafka logs a failure that repeats only twice a minute.
  if (!connection.is_answering && !connection.reason.empty()) record(connection.reason);
  connection.is_answering = connection.is_first_attempt = false;
}

void ConnectionHealth::note_failure(std::string reason) {
  const std::scoped_lock lock(mutex_);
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
  if (found == connections_.end()) return;
  found->second.is_answering = true;
  found->second.is_first_attempt = false;
  failing_since_.reset();
  has_timed_out_ = false;
  if (problem_ && problem_->connection == found->first) problem_.reset();
}

// If the network falls silent, a connection that has nothing to ask does not notice. So it counts for nothing once
// another has timed out.
bool ConnectionHealth::lacks_brokers() const {
  const auto is_hopeful = [](const auto& entry) { return entry.second.is_answering || entry.second.is_first_attempt; };
  return failing_since_ && problem_ && (has_timed_out_ || std::ranges::none_of(connections_, is_hopeful));
}

bool ConnectionHealth::is_cut_off() const {
  const std::scoped_lock lock(mutex_);
  return lacks_brokers();
}

std::string ConnectionHealth::outage() const {
  const std::scoped_lock lock(mutex_);
  return lacks_brokers() && Clock::now() - *failing_since_ >= grace ? problem_->reason : "";
}

std::string ConnectionHealth::last_problem() const {
  const std::scoped_lock lock(mutex_);
  return problem_ && Clock::now() - problem_->time < problem_lifetime ? problem_->reason : "";
}

}  // namespace sluice::kafka_module
