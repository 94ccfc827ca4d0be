#include <algorithm>
#include <utility>

#include <sluice/flows/waiting/signals/attribute_memory.hpp>
#include <sluice/flows/waiting/signals/replay_filter.hpp>
#include <sluice/flows/waiting/signals/signal_waiters.hpp>

namespace sluice::waiting {
namespace {

constexpr std::string_view crowd_prefix = "x";
constexpr std::size_t max_few = 16;

constexpr unsigned has_scope_bit = 1;
constexpr unsigned replaces_bit = 2;
constexpr unsigned replayed_bit = 4;

const auto& parts_of(const WaiterEntry& entry) { return entry.key.parts; }

void complete_key(WaiterEntry& entry) {
  entry.key.parts[WaiterKey::to_counter - 1] = digest(entry.counter).high;
  entry.key.parts[WaiterKey::to_target - 1] = static_cast<std::uint64_t>(entry.target);
  entry.key.parts[WaiterKey::whole - 1] = entry.place.order();
}

void write(Encoder& out, const WaiterEntry& entry) {
  out.number((entry.key.has_scope() ? has_scope_bit : 0) | (entry.replace_attributes ? replaces_bit : 0) |
             (entry.is_replayed ? replayed_bit : 0));
  for (std::size_t part = 0; entry.key.has_scope() && part < WaiterKey::to_scope; ++part)
    out.ordered(entry.key.parts[part]);
  out.number(entry.place.page).number(entry.place.slot).text(entry.counter).integer(entry.target);
  out.integer(entry.releasable).number(entry.count).number(entry.flowfile_bytes);
}

WaiterEntry read(Decoder& in) {
  const std::uint64_t flags = in.number();
  WaiterKey key;
  for (std::size_t part = 0; (flags & has_scope_bit) != 0 && part < WaiterKey::to_scope; ++part)
    key.parts[part] = in.ordered();
  WaiterEntry entry{.key = key,
                    .place = {in.number(), static_cast<std::uint32_t>(in.number())},
                    .counter = std::string(in.text()),
                    .target = in.integer(),
                    .releasable = in.integer(),
                    .count = in.number(),
                    .flowfile_bytes = in.number(),
                    .replace_attributes = (flags & replaces_bit) != 0,
                    .is_replayed = (flags & replayed_bit) != 0};
  complete_key(entry);
  return entry;
}

}  // namespace

WaiterKey WaiterKey::of_scope(const Split* scope) {
  if (scope == nullptr) return {};
  return {{digest(scope->splitter).high | 1U, scope->id.high, scope->id.low}};
}

bool WaiterKey::shares(const WaiterKey& other, Length length) const {
  return std::equal(parts.begin(), parts.begin() + length, other.parts.begin());
}

WaiterEntry WaiterEntry::of(const Waiter& waiter, const Siblings& flowfiles, const WaiterPlace& place) {
  const Traits& traits = *flowfiles.traits;
  const AttributeMemory memory = AttributeMemory::of(traits);
  WaiterEntry entry{.key = WaiterKey::of_scope(scope_of(waiter, flowfiles)),
                    .place = place,
                    .counter = waiter.counter,
                    .target = waiter.target,
                    .releasable = waiter.releasable,
                    .count = flowfiles.count,
                    .flowfile_bytes = sizeof(Row) + memory.shared + memory.own,
                    .replace_attributes = waiter.replace_attributes,
                    .is_replayed = traits.is_replayed};
  complete_key(entry);
  return entry;
}

void SignalWaiters::restore(Decoder& in) {
  is_crowd_ = in.flag();
  while (!in.at_end()) few_.push_back(read(in));
}

void SignalWaiters::encode(Encoder& out) const {
  out.flag(is_crowd_);
  for (const WaiterEntry& entry : few_) write(out, entry);
}

std::string SignalWaiters::prefix() const { return Encoder(crowd_prefix).uuid(signal_).take(); }

std::string SignalWaiters::record_key(const WaiterKey& key) const {
  Encoder out(prefix());
  for (const std::uint64_t part : key.parts) out.ordered(part);
  return out.take();
}

std::optional<WaiterEntry> SignalWaiters::seek(const WaiterKey& from) const {
  if (!is_crowd_) {
    const auto found = std::ranges::lower_bound(few_, from.parts, {}, parts_of);
    return found != few_.end() ? std::optional(*found) : std::nullopt;
  }
  const std::optional<std::string> key = table_.seek(prefix(), record_key(from));
  if (!key) return std::nullopt;
  const StoredValue record = table_.get(*key).value();
  Decoder in(record.bytes);
  return read(in);
}

std::optional<WaiterEntry> SignalWaiters::first(const WaiterKey& key, WaiterKey::Length length) const {
  WaiterKey from = key;
  std::fill(from.parts.begin() + length, from.parts.end(), 0);
  std::optional<WaiterEntry> found = seek(from);
  if (found && !found->key.shares(key, length)) found.reset();
  return found;
}

std::optional<WaiterEntry> SignalWaiters::next(WaiterKey key, WaiterKey::Length skipped,
                                               WaiterKey::Length shared) const {
  if (skipped == WaiterKey::whole) ++key.parts.back();
  std::fill(key.parts.begin() + skipped, key.parts.end(), UINT64_MAX);  // no waiter has that order
  std::optional<WaiterEntry> found = seek(key);
  if (found && !found->key.shares(key, shared)) found.reset();
  return found;
}

void SignalWaiters::put_record(const WaiterEntry& entry) {
  Encoder out;
  write(out, entry);
  table_.put(record_key(entry.key), {out.take()});
}

void SignalWaiters::put(WaiterEntry entry) {
  if (entry.is_replayed) ReplayFilter::note_waiter(table_, signal_, entry.place.order(), true);
  if (is_crowd_) return put_record(entry);
  is_changed_ = true;
  const auto place = std::ranges::lower_bound(few_, entry.key.parts, {}, parts_of);
  if (place != few_.end() && place->key.parts == entry.key.parts) {
    *place = std::move(entry);
  } else {
    few_.insert(place, std::move(entry));
  }
  if (few_.size() <= max_few) return;
  is_crowd_ = true;
  for (const WaiterEntry& each : std::exchange(few_, {})) put_record(each);
}

void SignalWaiters::erase(const WaiterEntry& entry) {
  if (entry.is_replayed) ReplayFilter::note_waiter(table_, signal_, entry.place.order(), false);
  if (is_crowd_) {
    table_.erase(record_key(entry.key));
    // Waiters mostly leave from the front, where a search would have to pass all that have left in this commit.
    is_crowd_ = table_.seek(prefix(), record_key(entry.key)) || table_.first(prefix());
  }
  std::erase_if(few_, [&](const WaiterEntry& other) { return other.key.parts == entry.key.parts; });
  is_changed_ = is_changed_ || !is_crowd_;
}

}  // namespace sluice::waiting
