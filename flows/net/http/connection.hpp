#pragma once

// The state machine of one connection to the HTTP server. It has no sockets: server.cpp supplies those from Asio.

#include <chrono>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/net/http/request_parser.hpp>
#include <sluice/flows/net/http/server.hpp>

namespace sluice::http {

using Clock = std::chrono::steady_clock;

/// Runs tasks on the server's thread, and drops them once the server has stopped. Thread-safe.
class ServerThreadHandle {
 public:
  using Task = std::function<void()>;

  explicit ServerThreadHandle(std::function<void(Task)> post) : post_(std::move(post)) {}

  void post(Task task) {
    const std::lock_guard lock(mutex_);
    if (post_) post_(std::move(task));
  }
  void shut() {
    const std::lock_guard lock(mutex_);
    post_ = nullptr;
  }

 private:
  std::mutex mutex_;
  std::function<void(Task)> post_;
};

/// What the connections of one server share.
struct ServerState {
  ServerOptions options;
  Handler handler;
  std::shared_ptr<ServerThreadHandle> server_thread;
  bool has_waiting_clients = false;  ///< for a free connection, so none is kept alive
  Clock::time_point next_read_time;  ///< under ServerOptions::max_per_second
};

/// Used on the server's thread only.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(ServerState& server_state);
  virtual ~Connection() = default;

  /// Whether it has sat between requests since then.
  bool is_idle_since(Clock::time_point time) const { return phase_ == Phase::idle && deadline_ < time + timeout(); }

  void shut_down();

 protected:
  // The transport. It has one read or write under way at a time, and closes the connection if that fails.

  /// Ends in on_read().
  virtual void read(std::span<char> buffer) = 0;
  /// Ends in on_written().
  virtual void write(std::string_view bytes) = 0;
  virtual void stop_sending() = 0;
  /// Ends in on_timer(), unless it is set again before.
  virtual void set_timer(Clock::time_point time) = 0;
  /// No call comes after it.
  virtual void disconnect() = 0;

  void allow(Duration time);
  void start(std::shared_ptr<const Peer> peer);
  void close();
  bool is_closed() const { return phase_ == Phase::closed; }

  void on_read(std::size_t size);
  void on_written();
  void on_timer();

 private:
  class Answer;
  struct PendingResponse;

  enum class Phase { handshake, idle, head, body, throttled, waiting, sending, draining, closed };

  Duration timeout() const { return server_state_.options.client_timeout; }
  void next_request();
  void advance();
  void parse();
  void read_more();
  void refuse(const RequestError& refusal);
  void send(std::shared_ptr<PendingResponse> pending);
  void send_more();

  ServerState& server_state_;
  std::shared_ptr<const Peer> peer_;
  Phase phase_ = Phase::handshake;
  Clock::time_point deadline_;
  Clock::time_point timer_expiry_ = Clock::time_point::max();

  std::vector<char> buffer_;
  std::string_view input_;  ///< what is not yet parsed of `buffer_`
  RequestParser parser_;
  std::unique_ptr<BodyReceiver> receiver_;
  std::uint64_t serial_ = 0;       ///< of the request being handled
  std::size_t progress_ = 0;       ///< bytes of the body since the deadline last moved
  bool expects_continue_ = false;  ///< the client waits for `100 Continue` before it sends its body
  bool is_head_request_ = false;

  std::shared_ptr<PendingResponse> pending_;
  std::string output_;
  std::uint64_t content_sent_ = 0;
  bool keeps_alive_ = false;
};

}  // namespace sluice::http
