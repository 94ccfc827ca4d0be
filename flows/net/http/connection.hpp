#pragma once

// The conversation with one client, with no sockets: server.cpp, the one file that includes Asio, supplies those.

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

/// The way onto the server's thread, for as long as there is one.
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
  std::shared_ptr<ServerThreadHandle> gate;
  bool is_crowded = false;        ///< clients wait to be let in, so no connection is kept alive
  Clock::time_point next_intake;  ///< under ServerOptions::max_per_second
};

/// Used on the server's thread only.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(ServerState& site);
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
  /// Ends in on_alarm(), unless it is set again before.
  virtual void set_alarm(Clock::time_point time) = 0;
  /// No call comes after it.
  virtual void disconnect() = 0;

  void allow(Duration time);
  void start(std::shared_ptr<const Peer> peer);
  void close();
  bool is_closed() const { return phase_ == Phase::closed; }

  void on_read(std::size_t size);
  void on_written();
  void on_alarm();

 private:
  class Answer;
  struct Delivery;

  enum class Phase { handshake, idle, head, body, throttled, waiting, sending, draining, closed };

  Duration timeout() const { return site_.options.client_timeout; }
  void next_request();
  void advance();
  void parse();
  void read_more();
  void refuse(const RequestError& refusal);
  void send(std::shared_ptr<Delivery> delivery);
  void send_more();

  ServerState& site_;
  std::shared_ptr<const Peer> peer_;
  Phase phase_ = Phase::handshake;
  Clock::time_point deadline_;
  Clock::time_point alarm_ = Clock::time_point::max();

  std::vector<char> buffer_;
  std::string_view input_;  ///< what is not yet parsed of `buffer_`
  RequestParser parser_;
  std::unique_ptr<BodyReceiver> receiver_;
  std::uint64_t serial_ = 0;    ///< of the request at hand
  std::size_t progress_ = 0;    ///< bytes of the body since the deadline last moved
  bool owes_continue_ = false;  ///< the client waits for leave to send its body
  bool is_head_request_ = false;

  std::shared_ptr<Delivery> delivery_;
  std::string output_;
  std::uint64_t content_sent_ = 0;
  bool keeps_alive_ = false;
};

}  // namespace sluice::http
