#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/cluster/wire/link_table.hpp>
#include <sluice/flows/base/spelling.hpp>

namespace sluice::wire {
namespace {

cluster::Links::Options with_logger(cluster::Links::Options options) {
  if (!options.logger) options.logger = std::make_shared<spdlog::logger>("silent");
  return options;
}

Failure logging_to(const std::shared_ptr<spdlog::logger>& logger) {
  return [logger](const std::string& reason) { logger->error("a link between nodes met a fault: {}", reason); };
}

template <class Callback, class... Arguments>
void call(spdlog::logger& logger, const Callback& callback, const std::string& node, Arguments&&... arguments) {
  try {
    if (callback) callback(node, std::forward<Arguments>(arguments)...);
  } catch (const std::exception& error) {
    logger.error("what came from node {} could not be handled: {}", node, error.what());
  }
}

}  // namespace

LinkTable::LinkTable(cluster::Links::Options options)
    : options_(with_logger(std::move(options))),
      keyring_(options_.credentials, options_.node, options_.logger),
      gate_("sluice-gate", logging_to(options_.logger)),
      channels_(std::in_place),
      pumps_(std::in_place, "sluice-pumps", logging_to(options_.logger)),
      acceptor_(std::in_place, gate_, options_.listen, keyring_, options_.handshake_timeout, options_.logger,
                [this](std::unique_ptr<TlsStream> stream) { accept(std::move(stream)); }),
      port_(acceptor_->port()) {
  gate_.post([this] { acceptor_->start(); });
}

LinkTable::~LinkTable() { close(); }

void LinkTable::close() {
  if (!pumps_) return;
  gate_.stop();
  pumps_->stop();
  acceptor_.reset();
  {
    const std::lock_guard lock(mutex_);
    for (auto& [node, line] : lines_) line.channel = nullptr;
  }
  peers_.clear();
  pumps_.reset();
  channels_.reset();
}

void LinkTable::set_peers(std::map<std::string, std::string> addresses) {
  addresses.erase(options_.node);
  const std::lock_guard lock(mutex_);
  for (const auto& [node, address] : addresses) lines_.try_emplace(node);
  gate_.post([this, addresses = std::move(addresses)] { keep_peers(addresses); });
}

void LinkTable::set_revoked(std::set<std::string> serials) {
  gate_.post([this, serials = std::move(serials)] {
    revoked_ = serials;
    for (auto& [node, peer] : peers_) {
      if (!peer.link) continue;
      if (const auto reason = revocation_of(peer.link->ours, peer.link->theirs)) cut(node, peer, *reason);
    }
  });
}

void LinkTable::reset(const std::string& node) {
  gate_.post([this, node] {
    // One that is still being made has its own deadline, and resets in quick succession would never let it finish.
    const auto found = peers_.find(node);
    if (found != peers_.end() && found->second.link && found->second.link->channel->is_open()) {
      cut(node, found->second, "it has fallen silent");
    }
  });
}

void LinkTable::send(const std::string& node, std::string message) {
  const bool fits = message.size() <= cluster::Links::largest_message_bytes;
  if (!fits)
    options_.logger->error("a message of {} for node {} is too large", to_text(ByteSize{message.size()}), node);
  const std::lock_guard lock(mutex_);
  const auto found = lines_.find(node);
  if (found == lines_.end()) return;
  Line& line = found->second;
  ++(fits && line.channel != nullptr && line.channel->send(std::move(message)) ? line.messages_sent
                                                                               : line.messages_dropped);
}

std::map<std::string, cluster::Links::Traffic> LinkTable::traffic() const {
  std::map<std::string, cluster::Links::Traffic> all;
  const std::lock_guard lock(mutex_);
  for (const auto& [node, line] : lines_) {
    all[node] = {.is_linked = line.channel != nullptr && line.channel->is_open(),
                 .messages_sent = line.messages_sent,
                 .messages_received = line.messages_received,
                 .bytes_sent = line.bytes.sent,
                 .bytes_received = line.bytes.received,
                 .messages_dropped = line.messages_dropped};
  }
  return all;
}

void LinkTable::keep_peers(const std::map<std::string, std::string>& addresses) {
  for (auto entry = peers_.begin(); entry != peers_.end();) {
    auto& [node, peer] = *entry;
    const auto wanted = addresses.find(node);
    // A peer that dials us replaces its own link when it moves.
    if (wanted != addresses.end() && (!peer.dialer || wanted->second == peer.address)) {
      ++entry;
      continue;
    }
    peer.dialer.reset();
    cut(node, peer, wanted == addresses.end() ? "it has left" : "it has moved");
    entry = peers_.erase(entry);
  }
  for (const auto& [node, address] : addresses) {
    const auto [entry, is_new] = peers_.try_emplace(node, Peer{.address = address});
    if (!is_new || node < options_.node) continue;
    entry->second.dialer = std::make_unique<Dialer>(
        gate_, node, address, keyring_, options_.handshake_timeout, options_.logger,
        [this, name = node](std::unique_ptr<TlsStream> stream) { attach(name, std::move(stream), Side::dialer); });
  }
}

void LinkTable::accept(std::unique_ptr<TlsStream> stream) {
  const cluster::Certificate theirs = stream->peer_certificate();
  if (const auto reason = revocation_of(stream->own_certificate(), theirs)) throw Error(*reason);
  if (theirs.node >= options_.node) {
    throw Error("it has the certificate of {}, which never dials node {}", quote(theirs.node), options_.node);
  }
  // No warning, since a node that joins often hears of us before we hear of it.
  if (!peers_.contains(theirs.node)) return options_.logger->debug("node {} is not a member", quote(theirs.node));
  attach(theirs.node, std::move(stream), Side::acceptor);
}

void LinkTable::attach(const std::string& node, std::unique_ptr<TlsStream> stream, Side side) {
  Link link{++links_made_, stream->own_certificate(), stream->peer_certificate(), Timer(gate_)};
  if (const auto reason = revocation_of(link.ours, link.theirs)) throw Error(*reason);
  Peer& peer = peers_.at(node);
  cut(node, peer, "it has dialled anew");

  auto [near, far] = Socket::pair();
  // Held until the channel is in its place, since what hears of the link may send on it at once.
  const std::lock_guard lock(mutex_);
  Line& line = lines_.at(node);
  const auto on_ended = [this, node, number = link.number](const std::string& reason) {
    post_for(node, number, [this, node, reason](Peer& ended) { hang_up(node, ended, reason); });
  };
  link.pump = std::make_shared<Pump>(*pumps_, std::move(stream), std::move(near), line.bytes, on_ended);
  link.channel = std::make_unique<Channel>(*channels_, std::move(far), side, events_for(node, link.number, line));
  line.channel = link.channel.get();
  link.deadline.start(options_.handshake_timeout, [this, node, &peer] { cut(node, peer, "it did not greet in time"); });
  pumps_->post([pump = link.pump.get()] { pump->start(); });
  peer.link.emplace(std::move(link));
}

Channel::Events LinkTable::events_for(const std::string& node, std::uint64_t number, Line& line) {
  const auto on_open = [this, node, number] {
    post_for(node, number, [this, node](Peer& peer) { note_open(node, peer); });
    call(*options_.logger, options_.on_linked, node);
  };
  const auto on_message = [this, node, &line](std::string message) {
    ++line.messages_received;
    call(*options_.logger, options_.on_message, node, std::move(message));
  };
  const auto on_fault = [this, node, number](const std::string& reason) {
    post_for(node, number, [this, node, reason](Peer& peer) { cut(node, peer, reason); });
  };
  return {on_open, on_message, on_fault};
}

void LinkTable::note_open(const std::string& node, Peer& peer) {
  Link& link = *peer.link;
  if (!link.pump) return;
  link.has_opened = true;
  if (peer.dialer) peer.dialer->succeed();
  options_.logger->info("linked to node {}", node);
  const Duration valid_for = std::min(link.ours.expires, link.theirs.expires) - std::chrono::system_clock::now();
  link.deadline.start(valid_for, [this, node, &peer] { cut(node, peer, "a certificate has expired"); });
}

void LinkTable::hang_up(const std::string& node, Peer& peer, const std::string& reason) {
  if (!peer.link || !peer.link->pump) return;
  {
    const std::lock_guard lock(mutex_);
    lines_.at(node).channel = nullptr;
  }
  pumps_->post([pump = std::move(peer.link->pump)]() mutable { pump.reset(); });
  const bool has_opened = peer.link->has_opened;
  if (has_opened) options_.logger->info("the link to node {} has ended: {}", node, reason);
  if (!peer.dialer) return;
  peer.dialer->retry(
      has_opened ? reason
                 : fmt::format(
                       "it did not let us in ({}): either it does not count this node as a member, or its log says why",
                       reason));
}

void LinkTable::cut(const std::string& node, Peer& peer, const std::string& reason) {
  hang_up(node, peer, reason);
  peer.link.reset();
}

void LinkTable::post_for(const std::string& node, std::uint64_t number, std::function<void(Peer&)> task) {
  gate_.post([this, node, number, task = std::move(task)] {
    const auto found = peers_.find(node);
    if (found != peers_.end() && found->second.link && found->second.link->number == number) task(found->second);
  });
}

std::optional<std::string> LinkTable::revocation_of(const cluster::Certificate& ours,
                                                    const cluster::Certificate& theirs) const {
  for (const cluster::Certificate* certificate : {&theirs, &ours}) {
    if (!revoked_.contains(certificate->serial)) continue;
    return fmt::format("certificate {} of {} is revoked", certificate->serial, quote(certificate->node));
  }
  return std::nullopt;
}

}  // namespace sluice::wire
