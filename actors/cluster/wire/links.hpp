#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

namespace spdlog {
class logger;
}

namespace sluice::cluster {

/// Carries messages between nodes, from one CAF remote actor to another, over mutual TLS. Thread-safe.
///
/// Two nodes share one connection, which the one with the smaller name dials. Once TLS has shown who is at the other
/// end, a pump moves the bytes between it and a socket pair, at whose far end is a BASP broker of that link's own.
class Links {
 public:
  struct Options {
    std::string node;         ///< this one's name, which its certificate must bear
    std::string credentials;  ///< the directory that has `ca.pem`, `<node>.pem` and `<node>.key`
    std::string listen;       ///< HOST:PORT; port 0 picks one
    std::shared_ptr<spdlog::logger> logger;

    /// `from` is the name in the sender's certificate. Called on a thread of the links, in the order of sending. It
    /// must not block.
    std::function<void(const std::string& from, std::string message)> on_message;
    /// A link has come up, so what was sent before may have been lost.
    std::function<void(const std::string& node)> on_linked;

    /// For TLS, and as long again for the remote actors to find each other.
    std::chrono::milliseconds handshake_timeout = std::chrono::seconds(5);
  };

  /// With one peer, since the start. Bytes are those on the socket.
  struct Traffic {
    bool is_linked = false;
    std::uint64_t messages_sent = 0;
    std::uint64_t messages_received = 0;
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;
    std::uint64_t messages_dropped = 0;  ///< by send(); not those that were lost with a link
  };

  /// With this much waiting for a peer, send() drops messages, and the link stays up.
  static constexpr std::size_t most_waiting_bytes = std::size_t{32} << 20U;
  /// A larger message is dropped, and logged as an error.
  static constexpr std::size_t largest_message_bytes = std::size_t{64} << 20U;

  /// Listens, or throws Error.
  explicit Links(Options options);
  /// No callback runs afterwards. What has not yet left is lost.
  ~Links();

  std::uint16_t port() const;

  /// HOST:PORT by name. It keeps a link to each of these, and to no other.
  void set_peers(std::map<std::string, std::string> addresses);

  /// Serial numbers of certificates, as in Certificate::serial. Links that rest on one end at once.
  void set_revoked(std::set<std::string> serials);

  /// Ends the link to a peer that has fallen silent, and makes a new one.
  void reset(const std::string& node);

  /// Never blocks. The message is dropped while there is no link, or too much is waiting for it.
  void send(const std::string& node, std::string message);

  std::map<std::string, Traffic> traffic() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sluice::cluster
