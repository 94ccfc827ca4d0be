#include <algorithm>

#include <sluice/actors/cluster/node/heartbeat_mesh.hpp>
#include <sluice/flows/base/encoding.hpp>

namespace sluice::cluster {
namespace {

using Clock = std::chrono::steady_clock;

/// The cluster, both members, and the kind.
constexpr std::size_t trailer_bytes = 8 + 8 + 1;

std::uint64_t route(MemberId from, MemberId to) { return std::uint64_t{from} << 32U | to; }

}  // namespace

HeartbeatMesh::HeartbeatMesh(wire::Links::Options links, Settings::Cluster timing, Listener listener)
    : listener_(std::move(listener)), timing_(timing), links_(with_callbacks(std::move(links))) {}

wire::Links::Options HeartbeatMesh::with_callbacks(wire::Links::Options options) {
  options.on_message = [this](const std::string& from, std::string message) { receive(from, std::move(message)); };
  options.on_linked = [this](const std::string& node) {
    const std::lock_guard lock(mutex_);
    for (auto& [id, peer] : peers_) peer.needs_heartbeat_now |= peer.name == node;
    wakeup_.set();
  };
  return options;
}

void HeartbeatMesh::update_peers(const coordination::ClusterSnapshot& snapshot, MemberId self) {
  std::map<std::string, std::string> addresses;
  {
    const std::lock_guard lock(mutex_);
    cluster_ = digest(snapshot.member_list.cluster).low;
    self_ = self;
    for (const auto& [id, entry] : snapshot.member_list.members) {
      if (id == self || entry.departure) {
        peers_.erase(id);
        continue;
      }
      const coordination::MemberInfo& info = snapshot.infos.at(id);
      Peer& peer = peers_[id];
      peer.name = entry.name;
      peer.has_session = snapshot.live.contains(id);
      peer.has_stopped = info.has_stopped;
      peer.is_connected &= !info.has_stopped;
      if (!info.has_stopped) addresses[entry.name] = info.address;
    }
  }
  if (revoked_ != snapshot.member_list.revoked) links_.set_revoked(revoked_ = snapshot.member_list.revoked);
  if (addresses_ != addresses) links_.set_peers(addresses_ = std::move(addresses));
}

void HeartbeatMesh::start() {
  thread_ = std::jthread([this](std::stop_token stop) { send_heartbeats(stop); });
}

void HeartbeatMesh::set_timing(Settings::Cluster timing) {
  const std::lock_guard lock(mutex_);
  timing_ = timing;
  wakeup_.set();
}

void HeartbeatMesh::send(MemberId to, Kind kind, std::string message) {
  std::unique_lock lock(mutex_);
  const auto peer = peers_.find(to);
  if (peer == peers_.end()) return;
  const std::string name = peer->second.name;
  std::string trailer = Encoder().ordered(cluster_).ordered(route(self_, to)).take();
  lock.unlock();
  trailer.push_back(static_cast<char>(kind));
  message += trailer;
  links_.send(name, std::move(message));
}

void HeartbeatMesh::receive(const std::string& from, std::string message) {
  if (message.size() < trailer_bytes) return;
  Decoder trailer(std::string_view(message).substr(message.size() - trailer_bytes));
  const std::uint64_t cluster = trailer.ordered();
  const std::uint64_t members = trailer.ordered();
  const auto sender = static_cast<MemberId>(members >> 32U);
  const auto kind = static_cast<Kind>(message.back());
  message.resize(message.size() - trailer_bytes);

  std::unique_lock lock(mutex_);
  const auto found = peers_.find(sender);
  if (cluster != cluster_ || members != route(sender, self_) || found == peers_.end()) return;
  Peer& peer = found->second;
  if (peer.name != from) return;
  peer.missed_heartbeats = 0;
  peer.last_heard = std::chrono::system_clock::now();
  const bool has_connected = !peer.has_stopped && !std::exchange(peer.is_connected, true);
  lock.unlock();

  if (has_connected) {
    listener_.on_change();
    heard_.notify_all();
  }
  if (kind != Kind::heartbeat) listener_.on_message(sender, kind, std::move(message));
}

void HeartbeatMesh::send_heartbeats(std::stop_token stop) {
  for (std::optional<Clock::time_point> last; !stop.stop_requested();) {
    std::vector<MemberId> receivers;
    std::unique_lock lock(mutex_);
    const Duration interval = timing_.heartbeat;
    const bool is_due = !last || Clock::now() >= *last + interval;
    for (auto& [id, peer] : peers_) {
      if (std::exchange(peer.needs_heartbeat_now, false) || is_due) receivers.push_back(id);
    }
    lock.unlock();

    for (const MemberId id : receivers) send(id, Kind::heartbeat, {});
    if (is_due) {
      last = Clock::now();
      count_missed_heartbeats();
    }
    wakeup_.wait(*last + interval - Clock::now(), stop);
  }
}

void HeartbeatMesh::count_missed_heartbeats() {
  std::vector<std::string> silent;
  bool has_lost = false;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [id, peer] : peers_) {
      // The first count after a message is for an interval in which nothing was missed.
      if (peer.has_stopped || ++peer.missed_heartbeats <= timing_.missed_heartbeats) continue;
      peer.missed_heartbeats = 0;
      has_lost |= std::exchange(peer.is_connected, false);
      silent.push_back(peer.name);
    }
  }
  if (has_lost) listener_.on_change();
  for (const std::string& name : silent) links_.reset(name);
}

coordination::MemberList::Ids HeartbeatMesh::connected() const {
  const std::lock_guard lock(mutex_);
  coordination::MemberList::Ids ids;
  for (const auto& [id, peer] : peers_) {
    if (peer.is_connected) ids.insert(id);
  }
  return ids;
}

void HeartbeatMesh::await_others(Duration limit) const {
  std::unique_lock lock(mutex_);
  heard_.wait_for(lock, limit, [this] {
    return std::ranges::all_of(peers_, [](const auto& it) { return it.second.is_connected || !it.second.has_session; });
  });
}

std::optional<TimePoint> HeartbeatMesh::last_heard(MemberId member) const {
  const std::lock_guard lock(mutex_);
  const auto peer = peers_.find(member);
  return peer != peers_.end() ? peer->second.last_heard : std::nullopt;
}

}  // namespace sluice::cluster
