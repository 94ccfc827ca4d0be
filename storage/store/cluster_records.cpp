#include <algorithm>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/storage/store/cluster_records.hpp>

namespace sluice::store {
namespace {

constexpr const char* membership_key = "ce";

std::string marks_prefix(Watermark mark) { return std::string(cluster_prefix) + static_cast<char>(mark); }

}  // namespace

std::optional<MembershipRecord> MembershipRecord::read(const Store& store) {
  const std::optional<StoredValue> record = store.get(membership_key);
  if (!record) return std::nullopt;
  Decoder in(record->bytes);
  MembershipRecord membership{std::string(in.text()), in.member(), in.term()};
  for (std::size_t left = in.count(); left > 0; --left) membership.successors.push_back(in.term());
  membership.is_transferring_signals = in.flag();
  membership.drain_target = in.member();
  membership.has_left = in.flag();
  return membership;
}

void MembershipRecord::write(Changes& changes) const {
  Encoder out;
  out.text(cluster).number(self).term(term).number(successors.size());
  for (const Term& successor : successors) out.term(successor);
  changes[membership_key] = {out.flag(is_transferring_signals).number(drain_target).flag(has_left).take()};
}

Term MembershipRecord::signal_owner_term(Term lineage) const {
  if (lineage.primary == 0) lineage.primary = self;
  return lineage.primary == self ? successor_of(lineage, successors).value_or(lineage) : lineage;
}

std::optional<Term> successor_of(Term term, const std::vector<Term>& successors) {
  const auto later = std::ranges::upper_bound(successors, term.number, {}, &Term::number);
  return later == successors.end() ? std::nullopt : std::optional(*later);
}

QueueName transit_queue() { return {QueueName::Kind::transit, "to other nodes"}; }

std::string outbox_prefix(MemberId to) { return Encoder(outboxes_prefix).ordered(to).take(); }

std::string outbox_key(MemberId to, std::uint64_t sequence) {
  return Encoder(outbox_prefix(to)).ordered(sequence).take();
}

std::uint64_t sequence_in_outbox_key(std::string_view key) { return Decoder(key.substr(key.size() - 8)).ordered(); }

void read_outbox_keys(const Store& store, const std::function<bool(MemberId, std::uint64_t)>& visit) {
  store.scan_keys(outboxes_prefix, {}, [&](std::string_view key) {
    return visit(static_cast<MemberId>(Decoder(key.substr(outboxes_prefix.size())).ordered()),
                 sequence_in_outbox_key(key));
  });
}

void write_watermark(Changes& changes, Watermark mark, MemberId member, std::uint64_t sequence) {
  changes[Encoder(marks_prefix(mark)).number(member).take()] = {Encoder().number(sequence).take()};
}

std::map<MemberId, std::uint64_t> read_watermarks(const Store& store, Watermark mark) {
  std::map<MemberId, std::uint64_t> marks;
  const std::string prefix = marks_prefix(mark);
  store.scan(prefix, {}, [&](std::string_view key, const StoredValue& record) {
    marks[Decoder(key.substr(prefix.size())).member()] = Decoder(record.bytes).number();
    return true;
  });
  return marks;
}

std::string primary_term_key(std::string_view state_prefix) { return Encoder("cs").raw(state_prefix).take(); }

StoredValue HeldBatch::record() const {
  Encoder out;
  out.text(processor).number(static_cast<std::uint64_t>(destination.kind)).text(destination.name);
  out.text(relationship).flag(signal.has_value());
  if (signal) out.text(*signal);
  return {out.take(), batch};
}

HeldBatch HeldBatch::from(const StoredValue& record) {
  Decoder in(record.bytes);
  return {std::string(in.text()),
          {static_cast<QueueName::Kind>(in.number()), std::string(in.text())},
          std::string(in.text()),
          in.flag() ? std::optional(std::string(in.text())) : std::nullopt,
          record.batch};
}

std::optional<HeldBatch> HeldBatch::next(const Table& table, std::string& key) {
  const std::optional<std::string> found = table.next(prefix, key);
  if (!found) return std::nullopt;
  key = *found;
  return from(table.get(key).value());
}

}  // namespace sluice::store
