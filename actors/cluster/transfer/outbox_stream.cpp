#include <sluice/actors/cluster/transfer/outbox_stream.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/storage/store/cluster_records.hpp>

namespace sluice::cluster {
namespace {

/// The first bounds the link's buffers, and the second what the receiver has waiting for its disk.
constexpr std::size_t max_unheard_packets = 4;
constexpr std::size_t max_unconfirmed_packets = 64;

/// Content is read into a buffer that stays in the processor's cache.
constexpr std::size_t max_portion_bytes = Packet::max_bytes / 4;

constexpr std::size_t least_packet_bytes = kibibytes(2).bytes;

OutboxStream::Summary summary_of(std::uint64_t sequence, const transactions::ClusterMessage& note,
                                 const StoredValue& record) {
  const auto* flowfiles = std::get_if<transactions::note::Flowfiles>(&note);
  const bool is_balanced = flowfiles != nullptr && flowfiles->place.kind == QueueName::Kind::connection;
  return {sequence, record.batch ? record.batch->load() : Load{}, is_balanced ? flowfiles->place.name : ""};
}

}  // namespace

std::optional<std::uint64_t> OutboxStream::next_after(std::uint64_t sequence, std::uint64_t last) const {
  std::optional<std::uint64_t> next;
  store_.scan_keys(store::outbox_prefix(to_), store::outbox_key(to_, sequence + 1), [&](std::string_view key) {
    if (store::sequence_in_outbox_key(key) <= last) next = store::sequence_in_outbox_key(key);
    return false;
  });
  return next;
}

bool OutboxStream::pack_next(std::uint64_t last) {
  const std::optional<std::uint64_t> sequence = next_after(sent_.after, last);
  if (!sequence) return false;
  const StoredValue record = store_.get(store::outbox_key(to_, *sequence)).value();
  const transactions::ClusterMessage note = transactions::decode_cluster_message(record.bytes);
  const auto* flowfiles = std::get_if<transactions::note::Flowfiles>(&note);
  summaries_.insert_or_assign(*sequence, summary_of(*sequence, note, record));
  packing_.emplace(*sequence, encode_for_transfer(record), PayloadReader(record.batch ? *record.batch : Batch()),
                   flowfiles != nullptr ? flowfiles->compression : Balance::Compression::none);
  return true;
}

void OutboxStream::add_portion(std::string& packet) {
  const auto& [sequence, record, cargo, compression] = *packing_;
  PacketPart portion{sent_, sequence, record.size(), record.size() + cargo.size()};
  const bool is_of_record = sent_.offset < record.size();
  const std::size_t most_bytes = std::min(packet_bytes_, max_portion_bytes);
  std::string damage;
  if (is_of_record) {
    portion.bytes = std::string_view(record).substr(sent_.offset, most_bytes);
  } else if (sent_.offset < portion.total_bytes) {
    thread_local std::string buffer(max_portion_bytes, '\0');
    const std::span<char> content(buffer.data(),
                                  std::min<std::uint64_t>(portion.total_bytes - sent_.offset, most_bytes));
    portion.damage = damage = cargo.read(sent_.offset - record.size(), content);
    portion.bytes = {content.data(), content.size()};
    packet.reserve(portion.total_bytes > most_bytes ? packet_bytes_ + 2 * most_bytes : 0);
  }
  append_part(packet, portion,
              compression >= (is_of_record ? Balance::Compression::attributes : Balance::Compression::all));
  sent_.offset += portion.bytes.size();
  if (sent_.offset < portion.total_bytes) return;
  sent_ = {sequence};
  packing_.reset();
}

std::optional<std::string> OutboxStream::next_packet(std::uint64_t last, std::uint64_t flow_version) {
  if (!is_in_step_ || unheard_bytes_ >= max_unheard_packets * packet_bytes_ ||
      unconfirmed_.size() >= max_unconfirmed_packets) {
    return std::nullopt;
  }
  const OutboxPosition start = sent_;
  std::string packet = Packet::begin(round_, flow_version);
  // A packet is measured before compression, as the receiver has to hold it.
  std::size_t plain_bytes = 0;
  while (plain_bytes < packet_bytes_ && (packing_ || pack_next(last))) {
    const std::uint64_t left = packing_->record.size() + packing_->cargo.size() - sent_.offset;
    const std::uint64_t before = sent_.offset;
    add_portion(packet);
    plain_bytes += packing_ ? sent_.offset - before : left;
  }
  if (sent_ == start) return std::nullopt;
  unheard_.emplace_back(sent_, packet.size());
  unheard_bytes_ += packet.size();
  if (sent_.after > start.after) unconfirmed_.push_back(sent_.after);
  return packet;
}

void OutboxStream::go_to(OutboxPosition reach) {
  if (reach.after != sent_.after) packing_.reset();
  sent_ = reach;
  unheard_.clear();
  unheard_bytes_ = 0;
  while (!unconfirmed_.empty() && unconfirmed_.back() > reach.after) unconfirmed_.pop_back();
}

bool OutboxStream::on_receipt(const Receipt& receipt) {
  using Verdict = Receipt::Status;
  if (receipt.round != round_ || receipt.status == Verdict::started) return false;
  const OutboxPosition heard = std::max(receipt.received, OutboxPosition{confirmed_});
  const bool is_news = std::exchange(heard_, heard) < heard;
  if (is_news && receipt.status == Verdict::accepted)
    packet_bytes_ = std::min<std::size_t>(packet_bytes_ * 2, Packet::max_bytes);
  if (!is_news && receipt.status == Verdict::rewind && !unheard_.empty()) {
    packet_bytes_ = std::max(std::min(packet_bytes_, unheard_.front().second) / 4, least_packet_bytes);
  }
  if (receipt.status != Verdict::accepted) {
    ++round_;
    is_in_step_ = receipt.status == Verdict::rewind;
    go_to(heard);
  } else if (heard > sent_) {
    go_to(heard);
  }
  for (; !unheard_.empty() && unheard_.front().first <= heard; unheard_.pop_front()) {
    unheard_bytes_ -= unheard_.front().second;
  }
  return is_news;
}

std::vector<OutboxStream::Summary> OutboxStream::confirm(std::uint64_t sequence) {
  if (sequence <= confirmed_) return {};
  if (next_after(sequence - 1, sequence) != sequence) {
    throw Error("it has had shipments that this data directory knows nothing of: is this one an old copy?");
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
