#pragma once

// One connection to an MQTT broker, which sends and receives packets and keeps itself alive.
//
// This module speaks the protocol itself, because libmosquitto cannot acknowledge a message after the engine's commit.
// It queues a PUBACK before its callback sees the message, so that even a keep-alive would send it. And it shows a QoS
// 2 message only after the PUBREC, by which time the broker has forgotten the payload.

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include <sluice/flows/modules/mqtt/client/packets.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/sockets.hpp>

namespace sluice::mqtt_module {

/// The connection was closed or cut, as against falling silent.
class ConnectionClosed : public Outage {
 public:
  ConnectionClosed(const std::string& message, std::optional<std::uint8_t> reason_code)
      : Outage(message), code(reason_code) {}

  std::optional<std::uint8_t> code;  ///< of the broker's DISCONNECT, if it sent one
};

/// One thread uses it at a time. A thread of its own sends keep-alives while that one is busy elsewhere, as under back
/// pressure or between scheduled runs. Once a call has thrown Outage, all later ones throw the same.
class Connection {
 public:
  using Clock = std::chrono::steady_clock;

  /// Opens the socket. `uri` names the broker in messages.
  Connection(std::string uri, const net::ClientOptions& options, Network& network, const std::stop_token& stop);

  /// Sends DISCONNECT, so that the broker drops the last will, and waits briefly until the broker has read it.
  ~Connection();

  /// Sends CONNECT, and returns the answer. If that refuses, the connection is of no more use.
  const ConnectAnswer& log_in(const ConnectRequest& request, const std::stop_token& stop);

  const std::string& uri() const { return uri_; }
  Duration time_limit() const { return time_limit_; }
  Version version() const { return version_; }
  const ConnectAnswer& answer() const { return answer_; }

  /// Sends whole packets. They may be given in two parts, with nothing between them on the wire.
  void send(std::string_view bytes, const std::stop_token& stop, std::string_view more_bytes = {});

  /// Sends a PINGREQ. The broker has read all that came before it once pings_answered() reaches the result.
  std::uint64_t ping(const std::stop_token& stop);
  std::uint64_t pings_answered() const { return pings_answered_; }

  /// The next packet, valid until the next call, or nothing if none comes within `wait`. It throws if the broker sends
  /// DISCONNECT, or lets a PINGREQ go unanswered for the time limit.
  std::optional<Packet> receive(Duration wait, const std::stop_token& stop);

  /// The same for a packet that the broker owes, so that the time limit applies.
  Packet await(const std::stop_token& stop);

  /// The same for one that has been read from the socket already.
  std::optional<Packet> take_packet();

  /// Gives `take` the payload of the message that was last received, in pieces. If there is more than
  /// Message::payload, the packet is no longer valid afterwards.
  void read_payload(const Message& message, const std::function<void(std::string_view)>& take,
                    const std::stop_token& stop);

  /// Makes the connection useless, and throws Outage.
  [[noreturn]] void fail(std::string_view problem);

 private:
  using Lock = std::lock_guard<std::mutex>;

  bool fill(Duration wait, const std::stop_token& stop);
  void fill_or_fail(const std::stop_token& stop);
  void keep_alive(const std::stop_token& end);

  // These need the mutex.
  void write(std::string_view bytes, const std::stop_token& stop);
  void write_ping(const std::stop_token& stop);
  Clock::time_point ping_if_due(const std::stop_token& stop);
  template <class Failure>
  [[noreturn]] void break_with(const Failure& failure);
  [[noreturn]] void break_for_silence();

  std::string uri_;
  Duration time_limit_;
  Version version_ = Version::v3_1_1;
  ConnectAnswer answer_;

  std::string input_;  ///< the part from `begin_` to `end_` is not yet taken
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t unread_bytes_ = 0;  ///< of the last packet
  std::uint64_t pings_answered_ = 0;

  std::mutex mutex_;  ///< guards the rest
  net::ClientSocket socket_;
  std::exception_ptr failure_;
  std::optional<Duration> ping_interval_;  ///< set once the broker has accepted the client
  Clock::time_point last_written_;
  std::uint64_t pings_sent_ = 0;
  std::optional<Clock::time_point> silent_since_;  ///< the first PINGREQ since any input

  std::jthread keep_alive_;
};

}  // namespace sluice::mqtt_module
