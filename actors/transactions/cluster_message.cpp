#include <sluice/actors/transactions/cluster_message.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/storage/metadata/value_codec.hpp>

namespace sluice::transactions {
namespace {

[[noreturn]] void damaged() { throw Error("a note between nodes is damaged, or from a later version of Sluice"); }

std::string text(Decoder& in) { return std::string(in.text()); }

void write(Encoder& out, const std::optional<Uuid>& ticket) {
  out.flag(ticket.has_value());
  if (ticket) out.uuid(*ticket);
}
std::optional<Uuid> ticket(Decoder& in) { return in.flag() ? std::optional(in.uuid()) : std::nullopt; }

/// For flowfiles without content.
void write(Encoder& out, const StoredValue& record) {
  metadata::ContentFiles none;
  out.text(metadata::encode_value(record, none));
}
StoredValue bare_record(Decoder& in) {
  StoredValue record =
      metadata::decode_value(in.text(), [](std::uint64_t) -> std::shared_ptr<const ContentFile> { damaged(); });
  if (!record.batch || record.batch->empty()) damaged();
  return record;
}

void write_indexes(Encoder& out, const SignalUpdate& update) {
  out.number(update.fragment_indexes.size());
  for (std::uint64_t last = 0; const std::uint64_t index : update.fragment_indexes) {
    out.integer(static_cast<std::int64_t>(index - std::exchange(last, index)));
  }
}
void read_indexes(Decoder& in, SignalUpdate& update) {
  update.fragment_indexes.resize(in.count());
  for (std::uint64_t last = 0; std::uint64_t& index : update.fragment_indexes) {
    index = last += static_cast<std::uint64_t>(in.integer());
  }
}

void write(Encoder& out, const SignalUpdate& update) {
  const Notification& sum = update.sum;
  out.text(sum.signal.space).text(sum.signal.id).text(sum.counter).integer(sum.delta).attributes(sum.attributes);
  out.flag(update.origin != nullptr);
  if (!update.origin) return;
  const FlowFile fragment(std::make_shared<Traits>(Traits{.split = update.origin}), {});
  write(out, StoredValue{{}, std::make_shared<Batch>(Siblings::of(fragment))});
  write_indexes(out, update);
}

SignalUpdate update(Decoder& in) {
  SignalUpdate update{{{text(in), text(in)}, text(in), in.integer(), in.attributes()}};
  if (!in.flag()) return update;
  update.origin = bare_record(in).batch->groups().front().traits->split;
  read_indexes(in, update);
  return update;
}

// Each note is written, and then read in the same order.

void write(Encoder& out, const note::Flowfiles& note) {
  out.number(static_cast<std::uint64_t>(note.place.kind)).text(note.place.name).text(note.consumer);
  out.number(static_cast<std::uint64_t>(note.compression)).text(note.relationship);
  out.number(note.retries).number(note.faults).flag(note.due.has_value());
  if (note.due) out.time(*note.due);
}
void read(Decoder& in, note::Flowfiles& note) {
  note = {{static_cast<QueueName::Kind>(in.number()), text(in)},
          text(in),
          static_cast<Balance::Compression>(in.number()),
          text(in),
          in.number(),
          in.number(),
          in.flag() ? std::optional(in.time()) : std::nullopt};
}

void write(Encoder& out, const note::Counts& note) {
  write(out.term(note.term), note.ticket);
  out.number(note.updates.size());
  for (const SignalUpdate& each : note.updates) write(out, each);
  for (const SignalUpdate& each : note.updates) out.text(each.notifier).flag(each.is_replayed);
  for (const SignalUpdate& each : note.updates) {
    if (!each.origin) write_indexes(out, each);
  }
}
void read(Decoder& in, note::Counts& note) {
  note = {in.term(), ticket(in)};
  for (std::size_t left = in.count(); left > 0; --left) note.updates.push_back(update(in));
  if (in.at_end()) return;
  for (SignalUpdate& each : note.updates) {
    each.notifier = text(in);
    each.is_replayed = in.flag();
  }
  for (SignalUpdate& each : note.updates) {
    if (!each.origin && !in.at_end()) read_indexes(in, each);
  }
}

void write(Encoder& out, const note::ProxyWaiter& note) { write(out.term(note.term), note.parked.record()); }
void read(Decoder& in, note::ProxyWaiter& note) { note = {in.term(), waiting::ParkedWaiter::from(bare_record(in))}; }

void write(Encoder& out, const note::Withdrawal& note) { out.term(note.term).uuid(note.ticket).number(note.count); }
void read(Decoder& in, note::Withdrawal& note) { note = {in.term(), in.uuid(), in.number()}; }

void write(Encoder& out, const note::Signal& note) {
  out.term(note.term).text(note.counts.signal.space).text(note.counts.signal.id).attributes(note.counts.records);
}
void read(Decoder& in, note::Signal& note) { note = {in.term(), {{text(in), text(in)}, in.attributes()}}; }

void write(Encoder& out, const note::Answer& note) { out.uuid(note.ticket).flag(note.is_accepted); }
void read(Decoder& in, note::Answer& note) { note = {in.uuid(), in.flag()}; }

void write(Encoder& out, const note::Released& note) {
  write(out.uuid(note.ticket).text(note.relationship), StoredValue{{}, std::make_shared<Batch>(note.proxies)});
}
void read(Decoder& in, note::Released& note) { note = {in.uuid(), text(in), bare_record(in).batch->groups().front()}; }

void write(Encoder& out, const note::Moves& note) { out.text(note.changes); }
void read(Decoder& in, note::Moves& note) { note = {text(in)}; }

void write(Encoder& out, const note::State& note) {
  write(out.term(note.term), note.ticket);
  out.number(note.changes.size());
  for (const auto& [key, value] : note.changes) {
    out.text(key).flag(value.has_value());
    if (value) out.text(*value);
  }
}
void read(Decoder& in, note::State& note) {
  note = {in.term(), ticket(in)};
  for (std::size_t left = in.count(); left > 0; --left) {
    std::optional<std::string>& value = note.changes[text(in)];
    if (in.flag()) value = text(in);
  }
}

void write(Encoder& out, const note::DrainedDeadLetters& note) {
  const store::DeadLetters& letters = note.letters;
  out.text(letters.processor).text(letters.relationship).text(letters.reason).time(letters.time);
}
void read(Decoder& in, note::DrainedDeadLetters& note) { note = {{text(in), text(in), text(in), in.time()}}; }

void write(Encoder& out, const note::Held& note) { out.text(note.key).text(note.fields); }
void read(Decoder& in, note::Held& note) { note = {text(in), text(in)}; }

void write(Encoder& out, const note::Ancestor& note) { out.uuid(note.id).text(note.descendants); }
void read(Decoder& in, note::Ancestor& note) { note = {in.uuid(), text(in)}; }

void write(Encoder& out, const note::Cache& note) { out.attributes(note.records); }
void read(Decoder& in, note::Cache& note) { note = {in.attributes()}; }

template <std::size_t index = 0>
ClusterMessage blank_note(std::uint64_t kind) {
  if constexpr (index == std::variant_size_v<ClusterMessage>) {
    damaged();
  } else {
    return kind == index ? ClusterMessage(std::in_place_index<index>) : blank_note<index + 1>(kind);
  }
}

}  // namespace

StateChanges state_changes_of(const store::Changes& changes) {
  StateChanges state;
  for (const auto& [key, record] : changes) state[key] = record ? std::optional(record->bytes) : std::nullopt;
  return state;
}

std::string encode_cluster_message(const ClusterMessage& note) {
  Encoder out;
  std::visit([&](const auto& each) { write(out.number(note.index()), each); }, note);
  return out.take();
}

ClusterMessage decode_cluster_message(std::string_view bytes) {
  Decoder in(bytes);
  ClusterMessage note = blank_note(in.number());
  std::visit([&](auto& each) { read(in, each); }, note);
  return note;
}

DrainRecord DrainRecord::decode(std::string_view bytes) {
  DrainRecord testament;
  if (bytes.empty()) return testament;
  Decoder in(bytes);
  for (std::size_t left = in.count(); left > 0; --left) {
    const MemberId member = in.member();
    testament.received[member] = in.number();
  }
  for (std::size_t left = in.count(); left > 0; --left) testament.successors.push_back(in.term());
  return testament;
}

std::string DrainRecord::encode() const {
  Encoder out;
  out.number(received.size());
  for (const auto& [member, sequence] : received) out.number(member).number(sequence);
  out.number(successors.size());
  for (const Term& successor : successors) out.term(successor);
  return out.take();
}

}  // namespace sluice::transactions
