#pragma once

// The CAF end of a link. It speaks BASP, CAF's protocol for remote actors, over a local socket that a TlsConnection
// relays to the other node.

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include <sluice/actors/cluster/wire/network.hpp>

namespace sluice::wire {

enum class Side { dialer, acceptor };

/// The two ends of a stream within this process, neither of which blocks. Throws Error.
std::pair<os::Descriptor, os::Descriptor> socket_pair();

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

/// An actor that exchanges strings with the channel of one other node. Thread-safe.
///
/// Each channel has a broker of its own. One shared broker would route by the node id that a peer claims, confuse a new
/// connection with a half-dead one, and relay from one peer to another.
class Channel {
 public:
  /// The callbacks of all channels run on CAF's I/O thread, and must not throw.
  struct Events {
    Callback on_open;
    std::function<void(std::string)> on_message;
    OnFailure on_fault;
  };

  Channel(ChannelSystem& system, os::Descriptor socket, Side side, Events events);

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
