#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/cluster/wire/link_table.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/spelling.hpp>

namespace sluice::wire {
namespace {

Links::Options with_logger(Links::Options options) {
  if (!options.logger) options.logger = std::make_shared<spdlog::logger>("silent");
  return options;
}

OnFailure logging_to(const std::shared_ptr<spdlog::logger>& logger) {
  return [logger](const std::string& reason) { logger->error("unexpected error in a link between nodes: {}", reason); };
}

template <class Callback, class... Arguments>
void call(spdlog::logger& logger, const Callback& callback, const std::string& node, Arguments&&... arguments) {
  try {
    if (callback) callback(node, std::forward<Arguments>(arguments)...);
  } catch (const std::exception& error) {
    logger.error("a message from node {} could not be handled: {}", node, error.what());
  }
}

}  // namespace

LinkTable::LinkTable(Links::Options options)
    : options_(with_logger(std::move(options))),
      certificates_(options_.credentials, options_.node, options_.logger),
      network_("links", logging_to(options_.logger)),
      channels_(std::in_place),
      acceptor_(std::in_place, network_, options_.listen, certificates_, options_.handshake_timeout, options_.logger,
                [this](std::unique_ptr<TlsConnection> connection) { accept(std::move(connection)); }),
      port_(acceptor_->port()) {
  network_.post([this] { acceptor_->start(); });
}

LinkTable::~LinkTable() { close(); }

void LinkTable::close() {
  if (!channels_) return;
  network_.stop();
  acceptor_.reset();
  {
    const std::lock_guard lock(mutex_);
    for (auto& [node, shared] : shared_peers_) shared.channel = nullptr;
  }
  peers_.clear();
  channels_.reset();
}

void LinkTable::set_peers(std::map<std::string, std::string> addresses) {
  addresses.erase(options_.node);
  const std::lock_guard lock(mutex_);
  for (const auto& [node, address] : addresses) shared_peers_.try_emplace(node);
  network_.post([this, addresses = std::move(addresses)] { update_peers(addresses); });
}

void LinkTable::set_revoked(std::set<std::string> serials) {
  network_.post([this, serials = std::move(serials)] {
    revoked_ = serials;
    for (auto& [node, peer] : peers_) {
      if (!peer.link) continue;
      if (const auto reason = revocation_of(peer.link->ours, peer.link->theirs)) remove_link(node, peer, *reason);
    }
  });
}

void LinkTable::reset(const std::string& node) {
  network_.post([this, node] {
    // A link that is not open yet has its own deadline, and resets in quick succession would never let it open.
    const auto found = peers_.find(node);
    if (found != peers_.end() && found->second.link && found->second.link->channel->is_open()) {
      remove_link(node, found->second, "it sends no heartbeats");
    }
  });
}

void LinkTable::send(const std::string& node, std::string message) {
  const bool fits = message.size() <= Links::largest_message_bytes;
  if (!fits)
    options_.logger->error("a message of {} for node {} is too large", to_text(ByteSize{message.size()}), node);
  const std::lock_guard lock(mutex_);
  const auto found = shared_peers_.find(node);
  if (found == shared_peers_.end()) return;
  SharedPeer& shared = found->second;
  ++(fits && shared.channel != nullptr && shared.channel->send(std::move(message)) ? shared.messages_sent
                                                                                   : shared.messages_dropped);
}

std::map<std::string, Links::Traffic> LinkTable::traffic() const {
  std::map<std::string, Links::Traffic> all;
  const std::lock_guard lock(mutex_);
  for (const auto& [node, shared] : shared_peers_) {
    all[node] = {.is_linked = shared.channel != nullptr && shared.channel->is_open(),
                 .messages_sent = shared.messages_sent,
                 .messages_received = shared.messages_received,
                 .bytes_sent = shared.bytes.sent,
                 .bytes_received = shared.bytes.received,
                 .messages_dropped = shared.messages_dropped};
  }
  return all;
}

void LinkTable::update_peers(const std::map<std::string, std::string>& addresses) {
  for (auto entry = peers_.begin(); entry != peers_.end();) {
    auto& [node, peer] = *entry;
    const auto wanted = addresses.find(node);
    // A peer that dials this node replaces its link itself when its address changes.
    if (wanted != addresses.end() && (!peer.dialer || wanted->second == peer.address)) {
      ++entry;
      continue;
    }
    peer.dialer.reset();
    remove_link(node, peer, wanted == addresses.end() ? "it has left" : "its address has changed");
    entry = peers_.erase(entry);
  }
  for (const auto& [node, address] : addresses) {
    const auto [entry, is_new] = peers_.try_emplace(node, Peer{.address = address});
    if (!is_new || node < options_.node) continue;
    entry->second.dialer =
        std::make_unique<Dialer>(network_, node, address, certificates_, options_.handshake_timeout, options_.logger,
                                 [this, name = node](std::unique_ptr<TlsConnection> connection) {
                                   add_link(name, std::move(connection), Side::dialer);
                                 });
  }
}

void LinkTable::accept(std::unique_ptr<TlsConnection> connection) {
  const Certificate theirs = connection->peer_certificate();
  if (const auto reason = revocation_of(connection->own_certificate(), theirs)) throw Error(*reason);
  if (theirs.node >= options_.node) {
    throw Error("it has the certificate of {}, which never dials node {}", quote(theirs.node), options_.node);
  }
  // No warning, since a new node often learns of this one before this one learns of it.
  if (!peers_.contains(theirs.node)) return options_.logger->debug("node {} is not a member", quote(theirs.node));
  add_link(theirs.node, std::move(connection), Side::acceptor);
}

void LinkTable::add_link(const std::string& node, std::unique_ptr<TlsConnection> connection, Side side) {
  Link link{++links_made_, connection->own_certificate(), connection->peer_certificate(), Timer(network_)};
  if (const auto reason = revocation_of(link.ours, link.theirs)) throw Error(*reason);
  Peer& peer = peers_.at(node);
  remove_link(node, peer, "it has connected again");

  auto [near, far] = socket_pair();
  // Held until the channel is in its place, since `on_linked` may send on the link at once.
  const std::lock_guard lock(mutex_);
  SharedPeer& shared = shared_peers_.at(node);
  SLUICE_ASSERT(shared.channel == nullptr);
  link.connection = std::move(connection);
  link.connection->relay(std::move(near), shared.bytes,
                         [this, node, &peer](const std::string& reason) { disconnect(node, peer, reason); });
  link.channel = std::make_unique<Channel>(*channels_, std::move(far), side, events_for(node, link.number, shared));
  shared.channel = link.channel.get();
  link.deadline.start(options_.handshake_timeout,
                      [this, node, &peer] { remove_link(node, peer, "it did not open the link in time"); });
  peer.link.emplace(std::move(link));
}

Channel::Events LinkTable::events_for(const std::string& node, std::uint64_t number, SharedPeer& shared) {
  const auto opened = [this, node, number] {
    post_for(node, number, [this, node](Peer& peer) { on_open(node, peer); });
    call(*options_.logger, options_.on_linked, node);
  };
  const auto received = [this, node, &shared](std::string message) {
    ++shared.messages_received;
    call(*options_.logger, options_.on_message, node, std::move(message));
  };
  const auto failed = [this, node, number](const std::string& reason) {
    post_for(node, number, [this, node, reason](Peer& peer) { remove_link(node, peer, reason); });
  };
  return {opened, received, failed};
}

void LinkTable::on_open(const std::string& node, Peer& peer) {
  Link& link = *peer.link;
  if (!link.connection) return;
  link.has_opened = true;
  if (peer.dialer) peer.dialer->reset_backoff();
  options_.logger->info("linked to node {}", node);
  const Duration valid_for = std::min(link.ours.expires, link.theirs.expires) - std::chrono::system_clock::now();
  link.deadline.start(valid_for, [this, node, &peer] { remove_link(node, peer, "a certificate has expired"); });
}

void LinkTable::disconnect(const std::string& node, Peer& peer, const std::string& reason) {
  if (!peer.link || !peer.link->connection) return;
  {
    const std::lock_guard lock(mutex_);
    shared_peers_.at(node).channel = nullptr;
  }
  peer.link->connection.reset();
  const bool has_opened = peer.link->has_opened;
  if (has_opened) options_.logger->info("the link to node {} has ended: {}", node, reason);
  if (!peer.dialer) return;
  peer.dialer->retry(
      has_opened ? reason
                 : fmt::format(
                       "it did not let us in ({}): either it does not count this node as a member, or its log says why",
                       reason));
}

void LinkTable::remove_link(const std::string& node, Peer& peer, const std::string& reason) {
  disconnect(node, peer, reason);
  peer.link.reset();
}

void LinkTable::post_for(const std::string& node, std::uint64_t number, std::function<void(Peer&)> task) {
  network_.post([this, node, number, task = std::move(task)] {
    const auto found = peers_.find(node);
    if (found != peers_.end() && found->second.link && found->second.link->number == number) task(found->second);
  });
}

std::optional<std::string> LinkTable::revocation_of(const Certificate& ours, const Certificate& theirs) const {
  for (const Certificate* certificate : {&theirs, &ours}) {
    if (!revoked_.contains(certificate->serial)) continue;
    return fmt::format("certificate {} of {} is revoked", certificate->serial, quote(certificate->node));
  }
  return std::nullopt;
}

}  // namespace sluice::wire
