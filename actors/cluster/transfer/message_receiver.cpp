#include <algorithm>

#include <sluice/actors/cluster/membership.hpp>
#include <sluice/actors/cluster/transfer/message_receiver.hpp>
#include <sluice/actors/cluster/transfer/payload.hpp>
#include <sluice/actors/processors/downstream_queues.hpp>

namespace sluice::cluster {
namespace {

using Status = Receipt::Status;

/// A writer that is shared keeps a piece of this size in one file.
constexpr std::uint64_t max_shared_bytes = kibibytes(128).bytes;

/// Less than this is answered only once it is committed.
constexpr std::size_t notable_bytes = kibibytes(32).bytes;

}  // namespace

MessageReceiver::MessageReceiver(runtime::Runtime& runtime, Membership& membership)
    : runtime_(runtime), membership_(membership) {
  for (const auto& [member, sequence] : store::read_watermarks(runtime.store, store::Watermark::received)) {
    peers_[member] = {{sequence}, sequence};
  }
  for (std::size_t index = 0; index < runtime.flow.connections.size(); ++index) {
    const std::string& name = runtime.flow.connections[index].name;
    if (runtime.is_balanced[index]) queues_[name] = &runtime.queues.at(QueueName::Kind::connection, name);
  }
}

void MessageReceiver::on(host::Start) {
  for (const std::shared_ptr<const ClusterView> view = membership_.view(); const auto& [id, member] : view->members) {
    if (member.is_connected && !member.departure && id != runtime_.membership_record->self)
      answer(id, peers_[id], Status::started);
  }
}

void MessageReceiver::on(const PacketArrived& arrived) {
  if (runtime_.is_pausing_or_stopping()) return;
  Peer& peer = peers_[arrived.from];
  const std::uint64_t before = peer.received.after;
  transactions::Transaction transaction;
  Status status = Status::refused;
  std::string trouble;
  try {
    const Packet packet = decode_packet(arrived.packet);
    peer.round = packet.round;
    if (!membership_.is_leaving()) status = take(arrived.from, peer, packet, transaction);
  } catch (const Exception& error) {
    trouble = error.what();
    transaction = {};
    peer.received = {before};
    peer.unfinished = {};
    peer.writer.reset();
  }
  const bool has_advanced = peer.received.after != before;
  if (has_advanced) submit(arrived.from, peer, std::move(transaction));
  if (status != Status::accepted || !has_advanced || arrived.packet.size() >= notable_bytes) {
    answer(arrived.from, peer, status, std::move(trouble));
  }
}

Status MessageReceiver::take(MemberId from, Peer& peer, const Packet& packet, transactions::Transaction& transaction) {
  Status status = packet.parts.empty() ? Status::rewind : Status::accepted;
  for (const PacketPart& part : packet.parts) {
    if (part.start > peer.received) {
      status = Status::rewind;
      break;
    }
    if (part.start.after < peer.received.after) continue;
    std::string_view bytes = plain_bytes_of(part, plain_);
    bytes.remove_prefix(std::min<std::uint64_t>(peer.received.offset - part.start.offset, bytes.size()));
    if (bytes.empty()) continue;
    write(peer, part, bytes);
    if (peer.received.offset >= part.total_bytes) finish(from, peer, packet.flow_version, transaction);
  }
  if (peer.writer) peer.writer->flush();
  return status;
}

void MessageReceiver::write(Peer& peer, const PacketPart& part, std::string_view bytes) {
  Unfinished& unfinished = peer.unfinished;
  if (peer.received.offset == 0) unfinished.sequence = part.sequence;
  if (part.sequence != unfinished.sequence || part.sequence <= peer.received.after)
    throw Error("its messages are out of order");
  if (!part.damage.empty()) unfinished.damage = part.damage;
  if (std::exchange(peer.received.offset, peer.received.offset + bytes.size()) < part.record_bytes) {
    unfinished.record += bytes;
    return;
  }
  std::unique_ptr<ContentWriter>& writer =
      part.total_bytes - part.record_bytes > max_shared_bytes ? unfinished.own_writer : peer.writer;
  if (!writer) writer = runtime_.store.content_writer();
  writer->write(bytes);
}

void MessageReceiver::finish(MemberId from, Peer& peer, std::uint64_t flow_version,
                             transactions::Transaction& transaction) {
  const Unfinished whole = std::exchange(peer.unfinished, {});
  peer.received = {whole.sequence};
  ContentWriter* writer = whole.own_writer ? whole.own_writer.get() : peer.writer.get();
  const Content content = writer != nullptr ? writer->finish() : Content();
  if (whole.own_writer) whole.own_writer->flush();
  if (content.slices().size() > 1) throw Outage("one of its content disks became full during a transfer");

  const StoredValue record = decode_transferred(whole.record);
  transactions::InboundMessage inbound{from, runtime_.membership_record->self,
                                       transactions::decode_cluster_message(record.bytes)};
  if (record.batch) inbound.payload = relocated(*record.batch, content.size() > 0 ? content.slices().front() : Slice{});
  if (const auto* flowfiles = std::get_if<transactions::message::Flowfiles>(&inbound.message)) {
    if (flow_version > runtime_.flow.version && !runtime_.flow.find(flowfiles->consumer)) {
      throw Outage("it does not run version {} of the flow yet", flow_version);
    }
    transaction.cluster.transfers.push_back(
        {false, flowfiles->consumer, "from " + membership_.name_of(from), inbound.payload});
    if (!whole.damage.empty()) {
      inbound.damage =
          fmt::format("on {}, of it or a flowfile that came with it, {}", membership_.name_of(from), whole.damage);
    }
  }
  transaction.cluster.inbound.push_back(std::move(inbound));
}

void MessageReceiver::submit(MemberId from, const Peer& peer, transactions::Transaction transaction) {
  store::write_watermark(transaction.tables.emplace_back().changes, store::Watermark::received, from,
                         peer.received.after);
  transaction.on_committed = [self = self_, stored = Stored{from, peer.received.after}] { self.send(stored); };

  std::unique_lock cache(runtime_.shared_state_mutex, std::defer_lock);
  for (const transactions::InboundMessage& inbound : transaction.cluster.inbound) {
    membership_.count_received(from, inbound.payload.size());
    const auto* entries = std::get_if<transactions::message::Cache>(&inbound.message);
    if (entries == nullptr) continue;
    if (!cache) cache.lock();
    for (const auto& [key, value] : entries->records) runtime_.shared_state.put(key, {value});
  }
  if (cache) transaction.tables.push_back(runtime_.shared_state.take_changes());
  runtime_.submit(std::move(transaction));
}

void MessageReceiver::on(Stored stored) {
  Peer& peer = peers_[stored.from];
  peer.committed = stored.sequence;
  answer(stored.from, peer, Status::accepted);
}

/// A sender gets a new receipt when a queue has room once more, and each time that it has halved.
void MessageReceiver::on(QueueShrank) {
  const auto has_shrunk = [&](const auto& reported) {
    const transactions::QueueState& queue = *queues_.at(reported.first);
    const auto is_full = [&](const Load& load) {
      return fills(load, queue.connection->max_count, queue.connection->max_size);
    };
    const Load now = queue.load();
    return !is_full(now) && (now.count <= reported.second.count / 2 || is_full(reported.second));
  };
  for (auto& [member, peer] : peers_) {
    if (std::ranges::any_of(peer.reported_depths, has_shrunk)) answer(member, peer, Status::accepted);
  }
}

void MessageReceiver::answer(MemberId to, Peer& peer, Status status, std::string trouble) {
  peer.reported_depths.clear();
  Backlog backlog;
  for (const auto& [name, queue] : queues_) {
    const Load load = queue->load();
    if (load.count > 0) peer.reported_depths[name] = load;
    backlog.bytes += load.bytes;
    backlog.flowfile_bytes = std::max(backlog.flowfile_bytes, processors::mean_bytes(load));
  }
  const Receipt receipt{status,
                        peer.round,
                        peer.committed,
                        peer.received,
                        std::move(trouble),
                        peer.reported_depths,
                        runtime_.store.is_low_on_space({.backlog = backlog})};
  membership_.link().send(to, receipt.encode());
}

}  // namespace sluice::cluster
