#include <algorithm>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/waiting/signals/parked_waiter.hpp>
#include <sluice/flows/waiting/signals/replay_filter.hpp>

namespace sluice::waiting {
namespace {

std::string ticket_key(const Uuid& ticket) { return Encoder("t").uuid(ticket).take(); }

std::string replayed_key(const Uuid& signal, std::uint64_t order) {
  return Encoder(replayed_waiters_prefix(signal)).ordered(order).take();
}

}  // namespace

std::string ParkedWaiter::scope_prefix(const Uuid& signal, const Split* scope) {
  Encoder key(prefix);
  key.uuid(signal);
  return scope != nullptr ? key.ordered(digest(scope->splitter).high).uuid(scope->id).take()
                          : key.ordered(0).uuid({}).take();
}

std::string ParkedWaiter::deadline_key(TimePoint deadline) {
  return Encoder(deadline_prefix).ordered_time(deadline).take();
}

std::uint64_t ParkedWaiter::order_in(std::string_view key) { return Decoder(key.substr(target_end)).ordered(); }

std::string ParkedWaiter::key(const Uuid& signal) const {
  return Encoder(scope_prefix(signal, scope()))
      .ordered(digest(waiter.counter).high)
      .ordered(static_cast<std::uint64_t>(waiter.target))
      .ordered(order)
      .take();
}

std::string ParkedWaiter::timer_key() const {
  return Encoder(deadline_key(since + waiter.patience)).ordered(order).take();
}

ParkedWaiter ParkedWaiter::decode(std::string_view key, const StoredValue& record) {
  ParkedWaiter parked = from(record);
  parked.order = order_in(key);
  return parked;
}

ParkedWaiter ParkedWaiter::from(const StoredValue& record) {
  if (!record.batch || record.batch->empty()) throw Error("a stored waiter is damaged: it has no flowfiles");
  Decoder in(record.bytes);
  return {.processor = std::string(in.text()),
          .waiter = {.signal = {std::string(in.text()), std::string(in.text())},
                     .counter = std::string(in.text()),
                     .target = in.integer(),
                     .releasable = in.integer(),
                     .own_fragments = in.flag(),
                     .replace_attributes = in.flag(),
                     .patience = Duration(in.integer())},
          .flowfiles = record.batch->groups().front(),
          .since = in.time(),
          .ticket = in.at_end() ? std::nullopt : std::optional(in.uuid())};
}

std::optional<ParkedWaiter> ParkedWaiter::with_ticket(const Table& table, const Uuid& ticket) {
  const std::optional<StoredValue> pointer = table.get(ticket_key(ticket));
  const std::optional<StoredValue> record = pointer ? table.get(pointer->bytes) : std::nullopt;
  return record ? std::optional(decode(pointer->bytes, *record)) : std::nullopt;
}

std::optional<ParkedWaiter> ParkedWaiter::next(const Table& table, std::string& position) {
  while (const std::optional<std::string> timer = table.next(deadline_prefix, position)) {
    position = *timer;
    const std::optional<StoredValue> pointer = table.get(*timer);
    if (const auto record = pointer ? table.get(pointer->bytes) : std::nullopt) return decode(pointer->bytes, *record);
  }
  return std::nullopt;
}

StoredValue ParkedWaiter::record() const {
  Encoder out;
  out.text(processor).text(waiter.signal.space).text(waiter.signal.id).text(waiter.counter);
  out.integer(waiter.target).integer(waiter.releasable).flag(waiter.own_fragments).flag(waiter.replace_attributes);
  out.integer(waiter.patience.count()).time(since);
  if (ticket) out.uuid(*ticket);
  return {out.take(), std::make_shared<Batch>(flowfiles)};
}

void ParkedWaiter::store(Table& table, const Uuid& signal) const {
  SLUICE_ASSERT(flowfiles.count > 0);
  table.put(key(signal), record());
  table.put(timer_key(), {key(signal)});
  if (ticket) table.put(ticket_key(*ticket), {key(signal)});
  if (flowfiles.traits->is_replayed) table.put(replayed_key(signal, order), {});
}

void ParkedWaiter::erase(Table& table, const Uuid& signal) const {
  table.erase(key(signal));
  table.erase(timer_key());
  if (ticket) table.erase(ticket_key(*ticket));
  if (flowfiles.traits->is_replayed) table.erase(replayed_key(signal, order));
}

Siblings ParkedWaiter::leaving(Siblings part, const SignalView& view, TimePoint now, const AttributeMap& more) const {
  FlowFile model = part[0];
  for (const auto& [name, value] : view.attributes) {
    if (waiter.replace_attributes || !model.get(name)) model.set(name, value);
  }
  if (waiter.target == 0 && !waiter.counter.empty()) model.set("wait.counter." + waiter.counter, "0");
  for (const auto& [name, count] : view.counters) model.set("wait.counter." + name, std::to_string(count));
  if (waiter.target == 0 || !view.counters.empty()) model.set("wait.counter.total", std::to_string(view.count("")));
  model.set("wait.start.timestamp", std::to_string(epoch_millis(since)));
  model.set("wait.duration.millis", std::to_string(std::max<std::int64_t>(epoch_millis(now) - epoch_millis(since), 0)));
  if (model.get("wait.missing.fragments")) model.remove("wait.missing.fragments");
  for (const auto& [name, value] : more) model.set(name, value);
  part.traits = model.traits();
  return part;
}

}  // namespace sluice::waiting
