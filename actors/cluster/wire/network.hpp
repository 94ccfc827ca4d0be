#pragma once

// The part of Boost.Asio that the links use, behind a header that is quick to compile. TLS is in tls_connection.hpp.
//
// A Timer, NameLookup or TcpListener is used only on its network's control thread, or after Network::stop(), and must
// be destroyed before the network. Its callbacks run on that thread, never from a constructor and never after its
// destruction. A callback may destroy the object that called it.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/net/address.hpp>
#include <sluice/flows/os/descriptor.hpp>

namespace sluice::wire {

using Callback = std::function<void()>;
using OnFailure = std::function<void(const std::string& reason)>;

/// Throws Error if the text is not HOST:PORT.
net::HostPort parse_address(std::string_view text);

/// Two threads that each run an `io_context`. The control thread runs handshakes and all callbacks. The data thread
/// moves the bytes of established connections, so a flood of handshakes does not slow those down.
class Network {
 public:
  /// `name` starts the threads' names, and has at most 10 characters. If a callback throws, `on_exception` gets the
  /// message and the thread goes on.
  Network(const std::string& name, const OnFailure& on_exception);
  ~Network();

  /// Runs the task on the control thread, after those posted before. Thread-safe.
  void post(Callback task);

  /// Waits for the callback that is running. No other runs afterwards. Sockets stay open until their owners are
  /// destroyed.
  void stop();

  struct Threads;  ///< see network_threads.hpp
  Threads& threads() { return *threads_; }

 private:
  std::unique_ptr<Threads> threads_;
};

/// Runs a callback once, after a delay.
class Timer {
 public:
  explicit Timer(Network& network);

  /// Replaces any earlier callback.
  void start(Duration delay, Callback callback);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Finds a host's numeric addresses, IPv4 first, and calls one of the two callbacks.
///
/// Each name gets a thread of its own, which no one waits for. Asio's asynchronous resolver would look names up one at
/// a time and wait for them at the end, so one slow name server would hold up the other links and a stop.
class NameLookup {
 public:
  using OnFound = std::function<void(const std::vector<net::HostPort>& addresses)>;

  NameLookup(Network& network, const net::HostPort& host, OnFound on_found, OnFailure on_failed);
  NameLookup(const NameLookup&) = delete;
  NameLookup& operator=(const NameLookup&) = delete;
  ~NameLookup();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Accepts TCP connections.
class TcpListener {
 public:
  using OnClient = std::function<void(os::Descriptor socket, const net::HostPort& client)>;

  /// Binds the host's first address, or throws Error. May be called on any thread, and blocks to look up a name.
  TcpListener(Network& network, const net::HostPort& address);
  TcpListener(const TcpListener&) = delete;
  TcpListener& operator=(const TcpListener&) = delete;
  ~TcpListener();

  /// Thread-safe.
  std::uint16_t port() const { return port_; }

  /// If accepting fails or `on_client` throws, it calls `on_failed` and goes on after a pause.
  void start(OnClient on_client, OnFailure on_failed);

 private:
  struct State;
  std::shared_ptr<State> state_;
  std::uint16_t port_ = 0;
};

}  // namespace sluice::wire
