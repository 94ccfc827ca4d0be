#include <algorithm>

#include <spdlog/logger.h>

#include <sluice/actors/cluster/membership.hpp>
#include <sluice/actors/cluster/transfer/load_balancer.hpp>
#include <sluice/actors/cluster/transfer/message_sender.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::cluster {
namespace {

/// The outbox of member 0 holds the changes of state for ZooKeeper.
constexpr MemberId zookeeper = 0;

/// After this long without a receipt it asks for the receiver's position. That costs little, and so does asking too
/// soon.
constexpr Duration first_timeout = std::chrono::milliseconds(250);
constexpr std::size_t most_doublings = 3;

constexpr std::size_t returned_bytes_per_commit = mebibytes(4).bytes;

}  // namespace

MessageSender::MessageSender(runtime::Runtime& runtime, Membership& membership, const TransferAddresses& transfer)
    : runtime_(runtime),
      membership_(membership),
      transfer_(transfer),
      view_(membership_.view()),
      confirmed_at_start_(store::read_watermarks(runtime.store, store::Watermark::confirmed)) {
  store::read_outbox_keys(runtime.store, [&](MemberId to, std::uint64_t) {
    ++peer(to).unconfirmed;
    return true;
  });
}

MessageSender::~MessageSender() {
  for (const auto& [member, peer] : peers_) {
    if (!peer.trouble.empty()) membership_.set_trouble(member, {});
  }
}

MessageSender::Peer& MessageSender::peer(MemberId member) {
  if (const auto known = peers_.find(member); known != peers_.end()) return known->second;
  const auto mark = confirmed_at_start_.find(member);
  return peers_.emplace(member, Peer{{runtime_.store, member, mark != confirmed_at_start_.end() ? mark->second : 0}})
      .first->second;
}

void MessageSender::on(host::Start) {
  timer_.reset();
  // Answers were dropped during the pause.
  for (auto& [member, peer] : peers_) peer.is_connected = false;
  on(ViewChanged{});
}

void MessageSender::on(ViewChanged) {
  view_ = membership_.view();
  work();
}

void MessageSender::on(const Enqueued& enqueued) {
  for (const auto& [member, count] : enqueued.messages) {
    peer(member).unconfirmed += static_cast<std::int64_t>(count);
    work(member, peer(member));
  }
  set_timer();
}

void MessageSender::on(const AwaitingRoom& awaiting) {
  for (const MemberId member : awaiting.members) peer(member);
  for (auto& [member, peer] : peers_) {
    if (std::exchange(peer.is_wanted, awaiting.members.contains(member)) != peer.is_wanted) work(member, peer);
  }
  set_timer();
}

void MessageSender::on(RequestReceipt request) {
  // If a receipt is already awaited, that one will do.
  if (Peer& asked = peer(request.member); !asked.due) ask(request.member, asked);
  work();
}

void MessageSender::on(host::Committed) {
  awaits_commit_ = false;
  work();
}

void MessageSender::on(host::Due) {
  timer_.reset();
  const TimePoint now = runtime_.environment.now();
  for (auto& [member, peer] : peers_) {
    // A time that lies too far ahead was set before the clock was put back.
    if (!peer.due || (*peer.due > now && *peer.due <= now + first_timeout * (1U << most_doublings))) continue;
    ++peer.timeouts;
    ask(member, peer);
  }
  work();
}

void MessageSender::work() {
  for (auto& [member, peer] : peers_) work(member, peer);
  set_timer();
}

void MessageSender::work(MemberId member, Peer& peer) {
  if (runtime_.is_pausing_or_stopping()) return;
  membership_.set_unconfirmed(member, static_cast<std::uint64_t>(std::max<std::int64_t>(peer.unconfirmed, 0)));
  const auto known = view_->members.find(member);
  if (known != view_->members.end() && known->second.departure) {
    peer.due.reset();
    return take_back(member, peer, *known->second.departure);
  }
  const bool is_connected = member == zookeeper || (known != view_->members.end() && known->second.is_connected);
  if (!is_connected || (peer.unconfirmed <= 0 && !peer.is_wanted)) {
    peer.is_connected = peer.is_connected && is_connected;
    return peer.due.reset();
  }
  if (member == zookeeper) {
    if (!peer.due || !std::exchange(peer.is_connected, true)) ask(member, peer);
    return;
  }
  if (!std::exchange(peer.is_connected, true)) {
    peer.timeouts = 0;
    peer.stream.await_position();
    return ask(member, peer);
  }
  if (!peer.due) peer.due = runtime_.environment.now() + first_timeout;
  try {
    while (auto packet = peer.stream.next_packet(runtime_.committed_sequence, runtime_.flow.version)) {
      membership_.link().send(member, *std::move(packet));
    }
  } catch (const Outage& outage) {
    peer.stream.await_position();
    set_trouble(member, peer, outage.what());
  }
}

void MessageSender::ask(MemberId member, Peer& peer) {
  if (runtime_.is_pausing_or_stopping()) return;
  peer.due = runtime_.environment.now() + first_timeout * (1U << std::min(peer.timeouts, most_doublings));
  if (member == zookeeper) return send_state(peer);
  membership_.link().send(member, Packet::begin(peer.stream.round(), runtime_.flow.version));
}

void MessageSender::set_timer() {
  std::optional<TimePoint> first;
  for (const auto& [member, peer] : peers_) {
    if (peer.due && (!first || *peer.due < *first)) first = peer.due;
  }
  if (!first || (timer_ && *timer_ <= *first)) return;
  timer_ = first;
  clock_.address().send_after(*first - runtime_.environment.now(), [this] {
    if (!runtime_.is_pausing_or_stopping()) self_.send(host::Due{});
  });
}

transactions::Transaction MessageSender::erasing(MemberId member, Peer& peer,
                                                 const std::vector<OutboxStream::Summary>& messages) {
  transactions::Transaction transaction;
  store::Changes& changes = transaction.tables.emplace_back().changes;
  for (const OutboxStream::Summary& message : messages) {
    changes[store::outbox_key(member, message.sequence)] = std::nullopt;
    transaction.cluster.confirmed += message.load;
  }
  store::write_watermark(changes, store::Watermark::confirmed, member, peer.stream.confirmed());
  peer.unconfirmed -= static_cast<std::int64_t>(messages.size());
  return transaction;
}

void MessageSender::on(const ReceiptArrived& arrived) {
  if (runtime_.is_pausing_or_stopping()) return;
  Peer& from = peer(arrived.from);
  try {
    Receipt receipt = decode_receipt(arrived.receipt);
    const bool is_answer = receipt.round == from.stream.round() && receipt.status != Receipt::Status::accepted;
    const std::vector<OutboxStream::Summary> confirmed = from.stream.confirm(receipt.committed);
    if (is_answer && receipt.received.after < from.stream.confirmed() && from.timeouts > 1) {
      throw Error("it lacks messages that it had confirmed: is its data directory an old copy?");
    }
    if (from.stream.on_receipt(receipt) || !confirmed.empty()) {
      from.timeouts = 0;
      from.due.reset();
      set_trouble(arrived.from, from, {});
    }
    if (is_answer && receipt.received.after < from.stream.confirmed()) from.stream.await_position();
    if (is_answer && receipt.status == Receipt::Status::refused) set_trouble(arrived.from, from, receipt.trouble);
    if (receipt.status == Receipt::Status::started) from.is_connected = false;

    LoadBalancer::Credit credit{arrived.from, std::move(receipt.depths), receipt.is_low_on_disk};
    if (!confirmed.empty()) {
      transactions::Transaction transaction = erasing(arrived.from, from, confirmed);
      membership_.count_sent(arrived.from, transaction.cluster.confirmed.count);
      runtime_.submit(std::move(transaction));
      for (const OutboxStream::Summary& message : confirmed) credit.confirmed[message.connection] += message.load;
    }
    transfer_.balancer.send(std::move(credit));
  } catch (const Exception& error) {
    from.stream.await_position();
    set_trouble(arrived.from, from, error.what());
  }
  work(arrived.from, from);
  set_timer();
}

void MessageSender::set_trouble(MemberId member, Peer& peer, std::string trouble) {
  if (trouble == peer.trouble) return;
  peer.trouble = std::move(trouble);
  membership_.set_trouble(member, peer.trouble);
  if (peer.trouble.empty()) return;
  runtime_.logger.error("nothing gets through to {}: {}", membership_.name_of(member), printable(peer.trouble));
}

void MessageSender::submit_and_wait(transactions::Transaction transaction) {
  awaits_commit_ = true;
  transaction.on_committed = [self = self_] { self.send(host::Committed{}); };
  runtime_.submit(std::move(transaction));
}

/// One at a time, since the cluster remembers only the last that it stored.
void MessageSender::send_state(Peer& peer) {
  const std::optional<std::uint64_t> next =
      peer.stream.next_after(peer.stream.confirmed(), runtime_.committed_sequence);
  if (!next || awaits_commit_) return peer.due.reset();
  auto state = std::get<transactions::message::State>(
      transactions::decode_cluster_message(runtime_.store.get(store::outbox_key(zookeeper, *next)).value().bytes));
  membership_.link().store_state(state.term, *next, std::move(state.changes));
}

void MessageSender::on(StateStored result) {
  Peer& state_outbox = peer(zookeeper);
  if (runtime_.is_pausing_or_stopping() ||
      state_outbox.stream.next_after(state_outbox.stream.confirmed(), result.sequence) != result.sequence)
    return;
  const StoredValue record = runtime_.store.get(store::outbox_key(zookeeper, result.sequence)).value();
  transactions::Transaction transaction =
      erasing(zookeeper, state_outbox, state_outbox.stream.confirm(result.sequence));
  if (const std::optional<Uuid> ticket =
          std::get<transactions::message::State>(transactions::decode_cluster_message(record.bytes)).ticket) {
    transaction.cluster.inbound.push_back(
        {zookeeper, runtime_.membership_record->self, transactions::message::Answer{*ticket, result.is_stored}});
  }
  // A refusal must not be asked for again once a later change has been kept.
  result.is_stored ? runtime_.submit(std::move(transaction)) : submit_and_wait(std::move(transaction));
  state_outbox.timeouts = 0;
  state_outbox.due.reset();
  work();
}

void MessageSender::take_back(MemberId member, Peer& peer, const Departure& departure) {
  if (awaits_commit_ || peer.unconfirmed <= 0) return;
  const MemberId self = runtime_.membership_record->self;
  const std::uint64_t received = transactions::DrainRecord::decode(departure.drain_record).received[self];
  std::vector<transactions::InboundMessage> returned;
  std::uint64_t last = peer.stream.confirmed();
  for (std::size_t bytes = 0; bytes < returned_bytes_per_commit;) {
    const std::optional<std::uint64_t> next = peer.stream.next_after(last, runtime_.committed_sequence);
    if (!next) break;
    last = *next;
    const StoredValue record = runtime_.store.get(store::outbox_key(member, last)).value();
    const Batch payload = record.batch ? *record.batch : Batch();
    bytes += record.bytes.size() + payload.memory_bytes();
    if (last > received)
      returned.push_back({self, member, transactions::decode_cluster_message(record.bytes), payload, departure});
  }
  if (last == peer.stream.confirmed()) return;
  set_trouble(member, peer, {});
  transactions::Transaction transaction = erasing(member, peer, peer.stream.confirm(last));
  transaction.cluster.inbound = std::move(returned);
  submit_and_wait(std::move(transaction));
}

}  // namespace sluice::cluster
