#pragma once

#include <atomic>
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
#include <sluice/actors/cluster/wire/pump.hpp>

namespace sluice::wire {

/// Decides which links there are, and does what Links promises. Thread-safe.
///
/// It has three busy threads: the gate, for handshakes and all decisions; one for the pumps, which strangers at the
/// gate therefore cannot hold up; and CAF's, for the channels.
class LinkTable {
 public:
  explicit LinkTable(cluster::Links::Options options);
  ~LinkTable();

  /// Ends all links and threads. The other functions stay safe to call, and do nothing.
  void close();

  std::uint16_t port() const { return port_; }
  void set_peers(std::map<std::string, std::string> addresses);
  void set_revoked(std::set<std::string> serials);
  void reset(const std::string& node);
  void send(const std::string& node, std::string message);
  std::map<std::string, cluster::Links::Traffic> traffic() const;

 private:
  /// What other threads see of a peer. It is kept when the peer leaves.
  struct Line {
    ByteCounts bytes;
    std::atomic<std::uint64_t> messages_received = 0;
    std::uint64_t messages_sent = 0;
    std::uint64_t messages_dropped = 0;
    Channel* channel = nullptr;
  };

  /// Once its connection has ended it has no pump, and stays only to deliver what had arrived.
  struct Link {
    std::uint64_t number = 0;
    cluster::Certificate ours;
    cluster::Certificate theirs;
    Timer deadline;
    std::shared_ptr<Pump> pump;
    std::unique_ptr<Channel> channel;
    bool has_opened = false;
  };

  struct Peer {
    std::string address;
    std::unique_ptr<Dialer> dialer;  ///< null if it is the one to dial
    std::optional<Link> link;
  };

  void keep_peers(const std::map<std::string, std::string>& addresses);
  void accept(std::unique_ptr<TlsStream> stream);
  void attach(const std::string& node, std::unique_ptr<TlsStream> stream, Side side);
  Channel::Events events_for(const std::string& node, std::uint64_t number, Line& line);
  void note_open(const std::string& node, Peer& peer);

  /// Closes the connection, and has it dialled again.
  void hang_up(const std::string& node, Peer& peer, const std::string& reason);
  /// The same, and nothing more of it is delivered.
  void cut(const std::string& node, Peer& peer, const std::string& reason);

  /// Runs it at the gate, unless that link is gone by then.
  void post_for(const std::string& node, std::uint64_t number, std::function<void(Peer&)> task);
  std::optional<std::string> revocation_of(const cluster::Certificate& ours, const cluster::Certificate& theirs) const;

  const cluster::Links::Options options_;
  mutable std::mutex mutex_;  ///< for `lines_`
  std::map<std::string, Line> lines_;

  CertificateReloader keyring_;
  EventLoop gate_;
  std::optional<ChannelSystem> channels_;
  std::optional<EventLoop> pumps_;
  std::optional<Acceptor> acceptor_;
  std::uint16_t port_ = 0;
  std::map<std::string, Peer> peers_;
  std::set<std::string> revoked_;
  std::uint64_t links_made_ = 0;
};

}  // namespace sluice::wire
