#include <sluice/actors/cluster/transfer/outbox_stream.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/storage/store/cluster_records.hpp>

namespace sluice::cluster {
namespace {

/// The first bounds the link's buffers, and the second what the receiver has waiting for its disk.
constexpr std::size_t max_packets_in_flight = 4;
constexpr std::size_t max_unconfirmed_packets = 64;

/// Content is read into a buffer that stays in the CPU's cache.
constexpr std::size_t max_part_bytes = Packet::max_bytes / 4;

constexpr std::size_t least_packet_bytes = kibibytes(2).bytes;

OutboxStream::Summary summary_of(std::uint64_t sequence, const transactions::ClusterMessage& message,
                                 const StoredValue& record) {
  const auto* flowfiles = std::get_if<transactions::message::Flowfiles>(&message);
  const bool is_balanced = flowfiles != nullptr && flowfiles->queue.kind == QueueName::Kind::connection;
  return {sequence, record.batch ? record.batch->load() : Load{}, is_balanced ? flowfiles->queue.name : ""};
}

}  // namespace

std::optional<std::uint64_t> OutboxStream::next_after(std::uint64_t sequence, std::uint64_t last) const {
  if (sequence >= last) return std::nullopt;  // a peer may name any sequence, and the sum below must not wrap
  std::optional<std::uint64_t> next;
  store_.scan_keys(store::outbox_prefix(to_), store::outbox_key(to_, sequence + 1), [&](std::string_view key) {
    if (store::sequence_in_outbox_key(key) <= last) next = store::sequence_in_outbox_key(key);
    return false;
  });
  return next;
}

bool OutboxStream::start_next(std::uint64_t last) {
  const std::optional<std::uint64_t> sequence = next_after(sent_.after, last);
  if (!sequence) return false;
  const StoredValue record = store_.get(store::outbox_key(to_, *sequence)).value();
  const transactions::ClusterMessage message = transactions::decode_cluster_message(record.bytes);
  const auto* flowfiles = std::get_if<transactions::message::Flowfiles>(&message);
  summaries_.insert_or_assign(*sequence, summary_of(*sequence, message, record));
  current_.emplace(*sequence, encode_for_transfer(record), PayloadReader(record.batch ? *record.batch : Batch()),
                   flowfiles != nullptr ? flowfiles->compression : Balance::Compression::none);
  return true;
}

void OutboxStream::add_part(std::string& packet) {
  SLUICE_ASSERT(current_);
  const auto& [sequence, record, payload, compression] = *current_;
  PacketPart part{sent_, sequence, record.size(), record.size() + payload.size()};
  const bool is_of_record = sent_.offset < record.size();
  const std::size_t most_bytes = std::min(packet_bytes_, max_part_bytes);
  std::string damage;
  if (is_of_record) {
    part.bytes = std::string_view(record).substr(sent_.offset, most_bytes);
  } else if (sent_.offset < part.total_bytes) {
    thread_local std::string buffer(max_part_bytes, '\0');
    const std::span<char> content(buffer.data(), std::min<std::uint64_t>(part.total_bytes - sent_.offset, most_bytes));
    part.damage = damage = payload.read(sent_.offset - record.size(), content);
    part.bytes = {content.data(), content.size()};
    packet.reserve(part.total_bytes > most_bytes ? packet_bytes_ + 2 * most_bytes : 0);
  }
  append_part(packet, part,
              compression >= (is_of_record ? Balance::Compression::attributes : Balance::Compression::all));
  sent_.offset += part.bytes.size();
  if (sent_.offset < part.total_bytes) return;
  sent_ = {sequence};
  current_.reset();
}

std::optional<std::string> OutboxStream::next_packet(std::uint64_t last, std::uint64_t flow_version) {
  if (!knows_position_ || in_flight_bytes_ >= max_packets_in_flight * packet_bytes_ ||
      unconfirmed_.size() >= max_unconfirmed_packets) {
    return std::nullopt;
  }
  const OutboxPosition start = sent_;
  std::string packet = Packet::begin(round_, flow_version);
  // A packet is measured before compression, as the receiver has to hold it.
  std::size_t plain_bytes = 0;
  while (plain_bytes < packet_bytes_ && (current_ || start_next(last))) {
    const std::uint64_t left = current_->record.size() + current_->payload.size() - sent_.offset;
    const std::uint64_t before = sent_.offset;
    add_part(packet);
    plain_bytes += current_ ? sent_.offset - before : left;
  }
  if (sent_ == start) return std::nullopt;
  SLUICE_ASSERT(sent_ > start);
  in_flight_.emplace_back(sent_, packet.size());
  in_flight_bytes_ += packet.size();
  if (sent_.after > start.after) unconfirmed_.push_back(sent_.after);
  return packet;
}

void OutboxStream::go_to(OutboxPosition position) {
  if (position.after != sent_.after) current_.reset();
  sent_ = position;
  in_flight_.clear();
  in_flight_bytes_ = 0;
  while (!unconfirmed_.empty() && unconfirmed_.back() > position.after) unconfirmed_.pop_back();
}

bool OutboxStream::on_receipt(const Receipt& receipt) {
  using Status = Receipt::Status;
  if (receipt.round != round_ || receipt.status == Status::started) return false;
  const OutboxPosition received = std::max(receipt.received, OutboxPosition{confirmed_});
  const bool has_advanced = std::exchange(received_, received) < received;
  if (has_advanced && receipt.status == Status::accepted)
    packet_bytes_ = std::min<std::size_t>(packet_bytes_ * 2, Packet::max_bytes);
  if (!has_advanced && receipt.status == Status::rewind && !in_flight_.empty()) {
    packet_bytes_ = std::max(std::min(packet_bytes_, in_flight_.front().second) / 4, least_packet_bytes);
  }
  if (receipt.status != Status::accepted) {
    ++round_;
    knows_position_ = receipt.status == Status::rewind;
    go_to(received);
  } else if (received > sent_) {
    go_to(received);
  }
  for (; !in_flight_.empty() && in_flight_.front().first <= received; in_flight_.pop_front()) {
    in_flight_bytes_ -= in_flight_.front().second;
  }
  return has_advanced;
}

std::vector<OutboxStream::Summary> OutboxStream::confirm(std::uint64_t sequence) {
  if (sequence <= confirmed_) return {};
  if (next_after(sequence - 1, sequence) != sequence) {
    throw Error("it has received messages that this data directory knows nothing of: is this one an old copy?");
  }
  std::vector<Summary> all;
  while (const std::optional<std::uint64_t> next = next_after(confirmed_, sequence)) {
    confirmed_ = *next;
    if (auto known = summaries_.extract(*next)) {
      all.push_back(std::move(known.mapped()));
    } else {
      const StoredValue record = store_.get(store::outbox_key(to_, *next)).value();
      all.push_back(summary_of(*next, transactions::decode_cluster_message(record.bytes), record));
    }
  }
  while (!unconfirmed_.empty() && unconfirmed_.front() <= confirmed_) unconfirmed_.pop_front();
  if (sent_ < OutboxPosition{confirmed_}) go_to({confirmed_});
  return all;
}

}  // namespace sluice::cluster
