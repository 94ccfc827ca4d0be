#pragma once

#include <functional>
#include <memory>
#include <string>

#include <sluice/actors/cluster/wire/event_loop.hpp>
#include <sluice/actors/cluster/wire/tls_stream.hpp>

namespace sluice::wire {

/// The CAF actor system of the links. It listens on no port. Its destructor waits for the actors of all channels, so
/// those must be gone, and the far ends of their sockets closed.
class ChannelSystem {
 public:
  ChannelSystem();
  ~ChannelSystem();

 private:
  friend class Channel;

  struct State;
  std::unique_ptr<State> state_;
};

/// An actor that talks to its like on one other node, in BASP over a socket. Thread-safe.
///
/// Each channel has a broker of its own. One shared broker would route by the node id that a peer claims, confuse a new
/// connection with a half-dead one, and relay from one peer to another.
class Channel {
 public:
  /// Those of all channels are called on one thread, and must not throw.
  struct Events {
    Task on_open;
    std::function<void(std::string)> on_message;
    Failure on_fault;
  };

  Channel(ChannelSystem& system, Socket socket, Side side, Events events);

  /// No event begins afterwards. The actors end when the far end of the socket is closed.
  ~Channel();

  bool is_open() const;

  /// Returns false, and drops the message, if it is not open or too much is waiting.
  bool send(std::string message);

  struct Shared;

 private:
  std::shared_ptr<Shared> shared_;
};

}  // namespace sluice::wire
