#pragma once

// The implementation of Links: which nodes this one is linked to, and the life of each link from its handshake to its
// end.

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include <sluice/actors/cluster/wire/acceptor.hpp>
#include <sluice/actors/cluster/wire/channel.hpp>
#include <sluice/actors/cluster/wire/dialer.hpp>
#include <sluice/actors/cluster/wire/links.hpp>

namespace sluice::wire {

/// The public functions are those of Links, and are thread-safe.
///
/// Three threads do the work. The network's control thread runs the handshakes and all private functions, its data
/// thread encrypts and decrypts, and CAF's I/O thread runs the channels.
class LinkTable {
 public:
  explicit LinkTable(Links::Options options);
  ~LinkTable();

  /// Ends all links and threads. The other functions stay safe to call, and do nothing.
  void close();

  std::uint16_t port() const { return port_; }
  void set_peers(std::map<std::string, std::string> addresses);
  void set_revoked(std::set<std::string> serials);
  void reset(const std::string& node);
  void send(const std::string& node, std::string message);
  std::map<std::string, Links::Traffic> traffic() const;

 private:
  /// What other threads use of a peer. It is kept when the peer leaves.
  struct SharedPeer {
    ByteCounts bytes;
    std::atomic<std::uint64_t> messages_received = 0;
    std::uint64_t messages_sent = 0;
    std::uint64_t messages_dropped = 0;
    Channel* channel = nullptr;
  };

  struct Link {
    std::uint64_t number = 0;
    Certificate ours;
    Certificate theirs;
    Timer deadline;
    /// Null once it has ended. The channel then stays, to deliver the messages that had arrived.
    std::unique_ptr<TlsConnection> connection;
    std::unique_ptr<Channel> channel;
    bool has_opened = false;
  };

  struct Peer {
    std::string address;
    std::unique_ptr<Dialer> dialer;  ///< null if the peer dials this node
    std::optional<Link> link;
  };

  void update_peers(const std::map<std::string, std::string>& addresses);
  void accept(std::unique_ptr<TlsConnection> connection);
  void add_link(const std::string& node, std::unique_ptr<TlsConnection> connection, Side side);
  Channel::Events events_for(const std::string& node, std::uint64_t number, SharedPeer& shared);
  void on_open(const std::string& node, Peer& peer);
  /// Closes the connection, and dials again if this node is the one to dial.
  void disconnect(const std::string& node, Peer& peer, const std::string& reason);
  /// The same, and no further message of the link is delivered.
  void remove_link(const std::string& node, Peer& peer, const std::string& reason);
  /// From any thread. Runs the task on the control thread, unless that link is gone by then.
  void post_for(const std::string& node, std::uint64_t number, std::function<void(Peer&)> task);
  std::optional<std::string> revocation_of(const Certificate& ours, const Certificate& theirs) const;

  const Links::Options options_;
  mutable std::mutex mutex_;  ///< for `shared_peers_`
  std::map<std::string, SharedPeer> shared_peers_;

  CertificateReloader certificates_;
  Network network_;
  std::optional<ChannelSystem> channels_;  ///< empty after close()
  std::optional<Acceptor> acceptor_;
  std::uint16_t port_ = 0;
  std::map<std::string, Peer> peers_;
  std::set<std::string> revoked_;
  std::uint64_t links_made_ = 0;
};

}  // namespace sluice::wire
