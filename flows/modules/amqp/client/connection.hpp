#pragma once

// A connection to a broker, with one channel.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include <sluice/flows/modules/amqp/client/broker_settings.hpp>
#include <sluice/flows/modules/amqp/client/frames.hpp>

namespace sluice::amqp_module {

using Clock = std::chrono::steady_clock;

/// Returns early if a stop is requested.
void sleep_for(Duration duration, const std::stop_token& stop);

/// One thread uses it at a time. A thread of its own sends the heartbeats, however long that one is away.
///
/// Every failure is an Outage that names the broker. Sending only queues and never fails: next() reports what became of
/// the connection, after the frames in which the broker may have said why.
class Connection {
 public:
  /// Signs in at the first broker that answers, and opens the channel. `name` shows in the broker's lists.
  static std::unique_ptr<Connection> open(const BrokerSettings& settings, std::string_view name, Network& network,
                                          const std::stop_token& stop);

  /// Only connects.
  Connection(const net::ClientOptions& options, Network& network, const std::stop_token& stop);
  ~Connection();

  /// Such as `amqps://rabbit:5671/shop`.
  const std::string& uri() const { return uri_; }
  std::size_t frame_max() const { return frame_max_; }

  /// The broker's reason, while it takes no messages, as after a memory alarm.
  const std::optional<std::string>& blocked_for() const { return blocked_for_; }

  void send_frames(std::string_view frames);
  void send(amqp_method_number_t method, const void* fields, std::uint16_t channel = work_channel);

  /// Whether the kernel has taken all that was sent.
  bool is_flushed();

  /// The next frame, if it has come. It lasts until the next call that reads. Heartbeats and the notices that concern
  /// the whole connection are dealt with here.
  std::optional<Frame> next();

  /// Call it when next() has nothing. Returns when that may have changed, or once the output is flushed.
  void await(Duration longest, const std::stop_token& stop);

  /// Waits for a frame that must come.
  Frame receive(const std::stop_token& stop);

  /// Sends a method and waits for its reply, which must be the next frame. A refusal is an Outage.
  Frame call(amqp_method_number_t method, const void* fields, amqp_method_number_t reply, const std::stop_token& stop,
             std::uint16_t channel = work_channel);

  /// Again, after the broker has closed it.
  void open_channel(const std::stop_token& stop);

  /// The result lasts as long as the frame, and until the next call.
  template <class Fields>
  const Fields& fields(const Frame& method) {
    try {
      return decoder_.fields<Fields>(method);
    } catch (const Error& error) {
      fail(error.what());
    }
  }

  /// Reads up to 4 MB for later calls of next(). RabbitMQ drops a client whose socket stays full.
  void read_ahead();

  /// Whether messages wait for next() that the broker has since taken back, by closing the channel or the connection.
  bool holds_stale_messages();

  /// Waits up to `longest` until the broker has dealt with all that was sent. Never throws.
  void close(Duration longest);

  /// Ends the connection's use, and throws the Outage.
  [[noreturn]] void fail(std::string_view reason);

 private:
  void sign_in(const BrokerSettings& settings, std::string_view name, const std::stop_token& stop);
  Frame receive_reply(amqp_method_number_t reply, const std::stop_token& stop);
  std::optional<Frame> next_buffered();
  bool handle_notice(const Frame& frame);
  bool read(std::size_t most);
  void flush();
  void queue_heartbeat_if_due();

  const std::string address_;
  std::string uri_;
  std::size_t frame_max_ = kibibytes(128).bytes;
  std::optional<std::string> blocked_for_;
  FrameDecoder decoder_;
  ByteBuffer input_;
  std::size_t parsed_ = 0;
  Clock::time_point last_read_ = Clock::now();
  bool is_closed_ = false;

  std::mutex mutex_;  ///< for the members below
  net::ClientSocket socket_;
  ByteBuffer output_;
  std::size_t written_ = 0;
  Clock::time_point heartbeat_due_ = Clock::time_point::max();
  std::string failure_;  ///< once the connection is of no more use

  std::jthread heartbeats_;
};

/// How many messages of the queue wait for a consumer. A queue that does not exist is an Outage.
std::uint32_t depth_of(std::string_view queue, Connection& connection, const std::stop_token& stop);

/// The request for that, which `queue.declare-ok` answers.
amqp_queue_declare_t depth_request(std::string_view queue);

}  // namespace sluice::amqp_module
