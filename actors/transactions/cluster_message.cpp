#include <sluice/actors/transactions/cluster_message.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/storage/metadata/value_codec.hpp>

namespace sluice::transactions {
namespace {

[[noreturn]] void damaged() { throw Error("a message between nodes is damaged, or from a later version of Sluice"); }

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

// Each message is written, and then read in the same order.

void write(Encoder& out, const message::Flowfiles& message) {
  out.number(static_cast<std::uint64_t>(message.queue.kind)).text(message.queue.name).text(message.consumer);
  out.number(static_cast<std::uint64_t>(message.compression)).text(message.relationship);
  out.number(message.retries).number(message.faults).flag(message.due.has_value());
  if (message.due) out.time(*message.due);
}
void read(Decoder& in, message::Flowfiles& message) {
  message = {{static_cast<QueueName::Kind>(in.number()), text(in)},
             text(in),
             static_cast<Balance::Compression>(in.number()),
             text(in),
             in.number(),
             in.number(),
             in.flag() ? std::optional(in.time()) : std::nullopt};
}

void write(Encoder& out, const message::Counts& message) {
  write(out.term(message.term), message.ticket);
  out.number(message.updates.size());
  for (const SignalUpdate& each : message.updates) write(out, each);
  for (const SignalUpdate& each : message.updates) out.text(each.notifier).flag(each.is_replayed);
  for (const SignalUpdate& each : message.updates) {
    if (!each.origin) write_indexes(out, each);
  }
}
void read(Decoder& in, message::Counts& message) {
  message = {in.term(), ticket(in)};
  for (std::size_t left = in.count(); left > 0; --left) message.updates.push_back(update(in));
  if (in.at_end()) return;
  for (SignalUpdate& each : message.updates) {
    each.notifier = text(in);
    each.is_replayed = in.flag();
  }
  for (SignalUpdate& each : message.updates) {
    if (!each.origin && !in.at_end()) read_indexes(in, each);
  }
}

void write(Encoder& out, const message::ProxyWaiter& message) {
  write(out.term(message.term), message.parked.record());
}
void read(Decoder& in, message::ProxyWaiter& message) {
  message = {in.term(), waiting::ParkedWaiter::from(bare_record(in))};
}

void write(Encoder& out, const message::Withdrawal& message) {
  out.term(message.term).uuid(message.ticket).number(message.count);
  for (const std::uint64_t serial : message.serials) out.number(serial);
}
void read(Decoder& in, message::Withdrawal& message) {
  message = {in.term(), in.uuid(), in.number()};
  while (!in.at_end()) message.serials.push_back(in.number());
}

void write(Encoder& out, const message::Signal& message) {
  out.term(message.term)
      .text(message.counts.signal.space)
      .text(message.counts.signal.id)
      .attributes(message.counts.records);
}
void read(Decoder& in, message::Signal& message) { message = {in.term(), {{text(in), text(in)}, in.attributes()}}; }

void write(Encoder& out, const message::Answer& message) { out.uuid(message.ticket).flag(message.is_accepted); }
void read(Decoder& in, message::Answer& message) { message = {in.uuid(), in.flag()}; }

void write(Encoder& out, const message::Released& message) {
  write(out.uuid(message.ticket).text(message.relationship), StoredValue{{}, std::make_shared<Batch>(message.proxies)});
}
void read(Decoder& in, message::Released& message) {
  message = {in.uuid(), text(in), bare_record(in).batch->groups().front()};
}

void write(Encoder& out, const message::Moves& message) { out.text(message.changes); }
void read(Decoder& in, message::Moves& message) { message = {text(in)}; }

void write(Encoder& out, const message::State& message) {
  write(out.term(message.term), message.ticket);
  out.number(message.changes.size());
  for (const auto& [key, value] : message.changes) {
    out.text(key).flag(value.has_value());
    if (value) out.text(*value);
  }
}
void read(Decoder& in, message::State& message) {
  message = {in.term(), ticket(in)};
  for (std::size_t left = in.count(); left > 0; --left) {
    std::optional<std::string>& value = message.changes[text(in)];
    if (in.flag()) value = text(in);
  }
}

void write(Encoder& out, const message::DrainedDeadLetters& message) {
  const store::DeadLetters& letters = message.letters;
  out.text(letters.processor).text(letters.relationship).text(letters.reason).time(letters.time);
}
void read(Decoder& in, message::DrainedDeadLetters& message) { message = {{text(in), text(in), text(in), in.time()}}; }

void write(Encoder& out, const message::Held& message) { out.text(message.key).text(message.fields); }
void read(Decoder& in, message::Held& message) { message = {text(in), text(in)}; }

void write(Encoder& out, const message::Ancestor& message) { out.uuid(message.id).text(message.descendants); }
void read(Decoder& in, message::Ancestor& message) { message = {in.uuid(), text(in)}; }

void write(Encoder& out, const message::Cache& message) { out.attributes(message.records); }
void read(Decoder& in, message::Cache& message) { message = {in.attributes()}; }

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

std::string encode_cluster_message(const ClusterMessage& message) {
  Encoder out;
  std::visit([&](const auto& each) { write(out.number(message.index()), each); }, message);
  return out.take();
}

ClusterMessage decode_cluster_message(std::string_view bytes) {
  Decoder in(bytes);
  ClusterMessage message = blank_note(in.number());
  std::visit([&](auto& each) { read(in, each); }, message);
  return message;
}

DrainRecord DrainRecord::decode(std::string_view bytes) {
  DrainRecord record;
  if (bytes.empty()) return record;
  Decoder in(bytes);
  for (std::size_t left = in.count(); left > 0; --left) {
    const MemberId member = in.member();
    record.received[member] = in.number();
  }
  for (std::size_t left = in.count(); left > 0; --left) record.successors.push_back(in.term());
  return record;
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
