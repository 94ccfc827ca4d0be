#pragma once

// Messages and heartbeats between the members of a cluster, on top of wire::Links.

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include <sluice/actors/cluster/coordination/auto_reset_event.hpp>
#include <sluice/actors/cluster/coordination/cluster_snapshot.hpp>
#include <sluice/actors/cluster/wire/links.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::cluster {

/// Carries messages between members over Links, and tells by heartbeats which of them are connected. Thread-safe.
///
/// A message ends with its kind, the cluster, the sender and the receiver, since a name and an address can pass to
/// another member. Missed heartbeats are counted each time that this node sends its own, so a long pause of this node
/// counts as only one.
class HeartbeatMesh {
 public:
  enum class Kind : char { heartbeat = 'h', engine = 'e', request = 'q', response = 'a' };

  /// Neither may block.
  struct Listener {
    std::function<void(MemberId from, Kind kind, std::string message)> on_message;
    std::function<void()> on_change;  ///< of connected()
  };

  /// Listens, or throws Error. It sets the callbacks of `links` itself.
  HeartbeatMesh(wire::Links::Options links, Settings::Cluster timing, Listener listener);

  std::uint16_t port() const { return links_.port(); }

  /// Links to the members that have neither left nor stopped. One call at a time.
  void update_peers(const coordination::ClusterSnapshot& snapshot, MemberId self);

  /// Start and stop the heartbeats. Without them, the other nodes count this one as disconnected.
  void start();
  void stop() { thread_ = {}; }
  void set_timing(Settings::Cluster timing);

  void send(MemberId to, Kind kind, std::string message);

  /// Without this node.
  coordination::MemberList::Ids connected() const;

  /// Returns when all members that have a ZooKeeper session are connected, or after `limit`.
  void await_others(Duration limit) const;

  std::optional<TimePoint> last_heard(MemberId member) const;
  std::map<std::string, wire::Links::Traffic> traffic() const { return links_.traffic(); }

 private:
  struct Peer {
    std::string name;
    bool has_stopped = false;
    bool has_session = false;
    bool is_connected = false;
    bool needs_heartbeat_now = false;
    std::uint64_t missed_heartbeats = 0;
    std::optional<TimePoint> last_heard;
  };

  wire::Links::Options with_callbacks(wire::Links::Options options);
  void receive(const std::string& from, std::string message);
  void send_heartbeats(std::stop_token stop);
  void count_missed_heartbeats();

  const Listener listener_;
  coordination::AutoResetEvent wakeup_;
  std::map<std::string, std::string> addresses_;
  std::set<std::string> revoked_;

  mutable std::mutex mutex_;
  mutable std::condition_variable heard_;
  Settings::Cluster timing_;
  std::uint64_t cluster_ = 0;
  MemberId self_ = 0;
  std::map<MemberId, Peer> peers_;

  wire::Links links_;
  std::jthread thread_;
};

}  // namespace sluice::cluster
