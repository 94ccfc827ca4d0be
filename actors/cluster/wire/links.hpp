#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

namespace spdlog {
class logger;
}

namespace sluice {

/// Carries messages between nodes, from one CAF remote actor to another, over mutual TLS. Thread-safe.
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
  };

  /// With one peer, since the start. Bytes are those on the socket.
  struct Traffic {
    bool is_linked = false;
    std::uint64_t messages_sent = 0;
    std::uint64_t messages_received = 0;
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;
  };

  /// Listens, or throws Error.
  explicit Links(Options options);
  /// No callback runs afterwards.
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

}  // namespace sluice
