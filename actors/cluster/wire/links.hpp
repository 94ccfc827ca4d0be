#pragma once

// The connections between nodes. This header and certificates.hpp are what the rest of the cluster uses of `wire`.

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

namespace sluice::wire {

/// Carries messages between nodes, from one CAF remote actor to another, over mutual TLS. Thread-safe.
///
/// Two nodes share one connection, which the one with the smaller name dials. Once TLS has shown who is at the other
/// end, the decrypted bytes go through a socket pair to a CAF broker that serves only that link: see channel.hpp.
class Links {
 public:
  struct Options {
    std::string node;         ///< this node's name, which its certificate must have
    std::string credentials;  ///< the directory that has `ca.pem`, `<node>.pem` and `<node>.key`
    std::string listen;       ///< HOST:PORT; port 0 picks one
    std::shared_ptr<spdlog::logger> logger;

    /// `from` is the name in the sender's certificate. Called on a thread of the links, in the order of sending. It
    /// must not block.
    std::function<void(const std::string& from, std::string message)> on_message;
    /// A link has come up, so what was sent before may have been lost.
    std::function<void(const std::string& node)> on_linked;

    /// For the TLS handshake. CAF's own handshake then gets as long again.
    std::chrono::milliseconds handshake_timeout = std::chrono::seconds(5);
  };

  /// With one peer, since the start. Bytes are counted as encrypted.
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
  /// No callback runs afterwards. Messages that are not yet sent are lost.
  ~Links();

  std::uint16_t port() const;

  /// HOST:PORT by name. It keeps a link to each of these, and to no other.
  void set_peers(std::map<std::string, std::string> addresses);

  /// Serial numbers of certificates, as in Certificate::serial. A link that uses one is closed at once.
  void set_revoked(std::set<std::string> serials);

  /// Ends the link to a peer whose heartbeats have stopped, and makes a new one.
  void reset(const std::string& node);

  /// Never blocks. The message is dropped while there is no link, or too much is waiting for it.
  void send(const std::string& node, std::string message);

  std::map<std::string, Traffic> traffic() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sluice::wire
