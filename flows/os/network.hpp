#pragma once

// The one place where a processor's outgoing connections begin, so that a simulation can refuse them or answer them.

struct sockaddr;

namespace sluice {

/// This class calls the kernel, and a simulation overrides it. Safe to use from any thread.
class Network {
 public:
  struct Socket {
    int descriptor = -1;        ///< for the caller to close; negative if the peer cannot be reached
    bool is_connected = false;  ///< if not, the caller connects it, with a time limit of its own
  };

  /// The real network.
  static Network& system();

  virtual ~Network() = default;

  /// Opens a stream socket for talking to `peer`. Programs that the flow runs do not inherit it.
  virtual Socket open_socket(const sockaddr& peer);
};

}  // namespace sluice
