#pragma once

// Tells from librdkafka's log and interceptors whether a client reaches its brokers, and if not, why. Its API has no
// call for that: it reconnects forever, and a call that fails says only that it timed out.

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

namespace sluice::kafka_module {

/// librdkafka has one thread for each connection, so the `note_` methods know a connection by the thread that calls
/// them. Thread-safe.
class ConnectionHealth {
 public:
  /// By librdkafka's name for it, such as `CONNECT` or `DOWN`.
  void note_state(std::string_view state);
  void note_failure(std::string reason);

  /// The broker has answered a request that follows the handshake.
  void note_answer();

  /// See Client.
  std::string outage();
  std::string last_problem();

  /// Whether something has failed and no broker has answered since, however short a time ago that was.
  bool is_cut_off();

 private:
  using Clock = std::chrono::steady_clock;

  struct Connection {
    bool is_answering = false;
    bool is_first_attempt = false;
    std::optional<Clock::time_point> up_since;  ///< while it has passed the handshake, and has had no answer yet
    std::string reason;                         ///< of its last failure, however long ago
  };

  struct Problem {
    std::thread::id connection;
    std::string reason;
    Clock::time_point time;
  };

  void record(const std::string& reason);
  void recover(std::thread::id id, Connection& connection);
  void recover_idle_connections();
  bool lacks_brokers() const;

  std::mutex mutex_;
  std::map<std::thread::id, Connection> connections_;
  std::optional<Problem> problem_;
  std::optional<Clock::time_point> failing_since_;  ///< the first failure since any broker last answered
  bool has_timed_out_ = false;                      ///< since then
};

}  // namespace sluice::kafka_module
