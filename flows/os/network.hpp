#pragma once

// The one place where a processor's outgoing connections begin, so that a simulation can refuse them.

struct sockaddr;

namespace sluice {

/// This class calls the kernel, and a simulation overrides it. Safe to use from any thread.
class Network {
 public:
  /// The real network.
  static Network& system();

  virtual ~Network() = default;

  /// Opens a stream socket, which the caller connects to `peer` and closes. Programs that the flow runs do not inherit
  /// it. Returns a negative number if `peer` cannot be reached.
  virtual int open_socket(const sockaddr& peer);
};

}  // namespace sluice
