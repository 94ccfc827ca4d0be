#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/core.h>

#include <sluice/flows/waiting/signals/replay_filter.hpp>
#include <sluice/flows/waiting/signals/signal_table.hpp>

namespace sluice::waiting {
namespace {

constexpr std::string_view backlog_prefix = "b";

/// Lists the backlog in the order of the waiters, in which their pages are read fastest.
constexpr std::string_view backlog_order_prefix = "f";

std::string backlog_key(const Uuid& signal) { return Encoder(backlog_prefix).uuid(signal).take(); }

bool came_later(const WaiterEntry& one, const WaiterEntry& other) { return one.place.order() > other.place.order(); }

WaitResult result_of(std::string_view relationship, const Demand& demand, bool replace_attributes, SignalView view) {
  return {relationship, std::move(view), replace_attributes,
          demand.target == 0 ? std::optional(demand.counter) : std::nullopt};
}

/// The updates of each signal, as a chain of indexes.
struct UpdateLink {
  Uuid signal;
  std::size_t next = 0;  ///< zero at the end
  bool is_first = true;
};

std::vector<UpdateLink> link_by_signal(std::span<const SignalUpdate> updates) {
  std::vector<UpdateLink> links(updates.size());
  // A hash table of the last update of each signal so far, as its index plus one.
  std::vector<std::size_t> last(std::bit_ceil(2 * updates.size()));
  for (std::size_t index = 0; index < updates.size(); ++index) {
    const Uuid signal = links[index].signal = key_of(updates[index].sum.signal);
    std::size_t slot = signal.low & (last.size() - 1);
    while (last[slot] != 0 && links[last[slot] - 1].signal != signal) slot = (slot + 1) & (last.size() - 1);
    links[index].is_first = last[slot] == 0;
    if (last[slot] != 0) links[last[slot] - 1].next = index;
    last[slot] = index + 1;
  }
  return links;
}

}  // namespace

/// A stored waiter's Demand. Most need nothing but their entry, and the others read their page.
struct SignalTable::LoadedDemand {
  LoadedDemand(WaiterPages& pages, const WaiterEntry& entry)
      : demand{processor, entry.counter, entry.target, entry.releasable, nullptr} {
    if (!entry.key.has_scope() && entry.target != 0) return;
    const WaiterPage* page = pages.find(entry.place.page);
    if (page == nullptr) return;
    processor = page->start().processor;
    traits = page->flowfiles(entry.place.slot).traits;
    if (traits && entry.key.has_scope()) demand.scope = traits->split.get();
  }

  std::string processor;
  std::shared_ptr<const Traits> traits;
  Demand demand;
};

SignalTable::SignalTable(Table& table, Environment& environment, std::map<std::string, WaitRules> rules,
                         Duration retention)
    : table_(table),
      environment_(environment),
      rules_(std::move(rules)),
      index_(table),
      pages_(table),
      unclaimed_(table, index_, retention) {}

void SignalTable::finish(TimePoint now, Effects& effects) {
  pages_.close();
  departures_.finish(pages_, environment_, now, effects);
  index_.save();
  may_have_counts_ = true;
}

void SignalTable::apply(StoredSignal& signal, const SignalUpdate& update, ReplayFilter& replays, TimePoint now,
                        Effects& effects) {
  const SignalCounts::Tracking tracking = rules_.tracking_for(update.sum.signal);
  std::optional<SignalUpdate> rest;
  if (tracking != SignalCounts::Tracking::none && update.sum.delta != 0 && !update.fragment_indexes.empty())
    rest = replays.without_repeats(signal.counts.key(), update, now);
  if (rest) {
    effects.warnings.push_back(fmt::format(
        "signal '{}': {} did not add {} to counter '{}', since a flowfile and its replayed copy count once. To count "
        "it all the same, use 'sluice signals set'",
        update.sum.signal.id, update.notifier, update.sum.delta - rest->sum.delta, update.sum.counter));
    if (rest->fragment_indexes.empty()) return;
  }
  if (const Split* expired = signal.counts.apply(rest ? *rest : update, tracking)) {
    effects.warnings.push_back(
        fmt::format("signal '{}': {} came late for counter '{}', after the flowfile that {} split had expired",
                    update.sum.signal.id, update.sum.delta, update.sum.counter, expired->splitter));
  }
}

/// Each signal gets all its updates before any of its waiters leave.
void SignalTable::notify_together(std::span<const SignalUpdate> updates, ReplayFilter& replays, TimePoint now,
                                  Effects& effects) {
  const std::vector<UpdateLink> links = link_by_signal(updates);
  const std::uint64_t total = digest("").high;
  std::vector<const SignalUpdate*> own;
  std::vector<std::uint64_t> counters;
  for (std::size_t first = 0; first < updates.size(); ++first) {
    if (!links[first].is_first) continue;
    own.assign(1, &updates[first]);
    for (std::size_t next = links[first].next; next != 0; next = links[next].next) own.push_back(&updates[next]);

    const SignalName& name = updates[first].sum.signal;
    StoredSignal signal(table_, index_, name, links[first].signal, now);
    counters.assign(1, total);
    for (const SignalUpdate* update : own) {
      apply(signal, *update, replays, now, effects);
      counters.push_back(digest(update->sum.counter).high);
    }
    std::ranges::sort(counters);
    const bool has_scopes = rules_.tracking_for(name) == SignalCounts::Tracking::counts;
    for (const SignalUpdate* update : own)
      release_ready(signal, {has_scopes ? update->origin.get() : nullptr, counters});
    signal.save();
  }
}

void SignalTable::notify(const std::vector<SignalUpdate>& updates, TimePoint now, Effects& effects) {
  ReplayFilter replays(table_);
  // Waiters must see the peak that a counter reached before an update lowers it.
  for (auto first = updates.begin(); first != updates.end();) {
    const auto end = std::find_if(first + 1, updates.end(), [](const SignalUpdate& it) { return it.sum.delta <= 0; });
    notify_together({first, end}, replays, now, effects);
    first = end;
  }
  replays.save();
  unclaimed_.note_change(now);
  finish(now, effects);
}

void SignalTable::arrive_at(StoredSignal& signal, const WaitStart& start, const Arrival& arrival, bool may_have_backlog,
                            TimePoint now, Effects& effects) {
  const Waiter& waiter = arrival.waiter;
  const Demand demand{start.processor, waiter.counter, waiter.target, waiter.releasable,
                      scope_of(waiter, arrival.flowfiles)};
  const bool parks = rules_.parks(start.processor);
  Siblings rest = arrival.flowfiles;

  std::vector<SignalUpdate> repeats;
  if (rest.traits->is_replayed) repeats = ReplayFilter(table_).admit(signal.counts.key(), waiter, rest, now);
  for (const SignalUpdate& update : repeats) signal.counts.apply(update, rules_.tracking_for(waiter.signal));
  if (!repeats.empty()) unclaimed_.note_change(now);

  // With a backlog, earlier waiters go first. Without one, no parked waiter can use the present counts.
  if (!parks || !may_have_backlog || !table_.get(backlog_key(signal.counts.key()))) {
    while (rest.count > 0) {
      auto [count, view] = rules_.grant(signal, demand, rest.count);
      if (count == 0) break;
      departures_.add(start, rest.part(0, count),
                      result_of("success", demand, waiter.replace_attributes, std::move(view)));
      rest.first += count;
      rest.count -= count;
    }
    if (rest.count == 0) rules_.drop_unneeded_counts(signal, demand, false);
    if (!repeats.empty()) release_ready(signal, {});
    if (rest.count == 0) return;
  }
  if (!parks) {
    return departures_.add(
        start, std::move(rest),
        result_of("wait", demand, waiter.replace_attributes, signal.counts.view(demand.scope, waiter.counter)));
  }
  signal.waiters.put(WaiterEntry::of(waiter, rest, pages_.add(start, waiter, rest)));
  if (!start.ticket) append(effects.parked, start.processor, std::move(rest));
}

void SignalTable::arrive(const WaitStart& start, std::span<const Arrival> arrivals, TimePoint now, Effects& effects) {
  const bool had_backlog = has_backlog();
  for (auto arrival = arrivals.begin(); arrival != arrivals.end();) {
    StoredSignal signal(table_, index_, arrival->waiter.signal, now);
    for (; arrival != arrivals.end() && arrival->waiter.signal == signal.counts.name(); ++arrival)
      arrive_at(signal, start, *arrival, had_backlog || departures_.is_full(), now, effects);
    signal.save();
  }
  finish(now, effects);
}

/// Releases as many of the flowfiles as the signal allows, and returns whether that was all.
bool SignalTable::release_stored(StoredSignal& signal, WaiterEntry& entry) {
  const LoadedDemand loaded(pages_, entry);
  const std::size_t before = entry.count;
  while (entry.count > 0) {
    auto [count, view] = rules_.grant(signal, loaded.demand, entry.count);
    if (count == 0) break;
    departures_.add(entry.place, count, entry.flowfile_bytes,
                    result_of("success", loaded.demand, entry.replace_attributes, std::move(view)));
    entry.count -= count;
  }
  if (entry.count > 0) {
    if (entry.count < before) signal.waiters.put(entry);
    return false;
  }
  signal.waiters.erase(entry);
  rules_.drop_unneeded_counts(signal, loaded.demand, false);
  return true;
}

/// Adds to `ready_` the first waiter for each counter and target, of those on one scope, that may be able to leave.
void SignalTable::find_ready(const StoredSignal& signal, const WaiterKey& scope, const Change& change) {
  for (auto entry = signal.waiters.first(scope, WaiterKey::to_scope); entry;) {
    const WaiterKey key = entry->key;
    bool may_go = change.counters.empty() || std::ranges::binary_search(change.counters, key.counter());
    if (may_go) {
      const LoadedDemand loaded(pages_, *entry);
      const SignalView view = signal.counts.view(loaded.demand.scope, entry->counter);
      may_go = view.passes > 0 || view.count(entry->counter) >= entry->target;
    }
    if (may_go) ready_.push_back(*std::move(entry));
    // Targets ascend, so once one is out of reach, so are this counter's others.
    entry = signal.waiters.next(key, may_go ? WaiterKey::to_target : WaiterKey::to_counter, WaiterKey::to_scope);
  }
}

/// Releases the waiters that a change has satisfied, in the order in which they came.
void SignalTable::release_ready(StoredSignal& signal, const Change& change) {
  std::optional<WaiterEntry> first = signal.waiters.first();
  // One waiter on all counts needs no search: to try it costs no more than to look whether it may leave.
  if (first && !first->key.has_scope() && !departures_.is_full() &&
      !signal.waiters.next(first->key, WaiterKey::whole, WaiterKey::none)) {
    release_stored(signal, *first);
    return;
  }
  ready_.clear();
  for (std::optional<WaiterEntry> entry = std::move(first); entry;) {
    // Of the waiters on a splitter that the fragments went through, only those on their own splits can see them.
    bool is_on_path = false;
    for (const Split* level = change.origin; level != nullptr; level = level->outer.get()) {
      const WaiterKey own = WaiterKey::of_scope(level);
      if (!own.shares(entry->key, WaiterKey::to_splitter)) continue;
      is_on_path = true;
      find_ready(signal, own, change);
    }
    if (!is_on_path) find_ready(signal, entry->key, change);
    entry = signal.waiters.next(entry->key, is_on_path ? WaiterKey::to_splitter : WaiterKey::to_scope, WaiterKey::none);
  }

  for (std::ranges::make_heap(ready_, came_later); !ready_.empty();) {
    if (departures_.is_full()) {
      const SignalName& name = signal.counts.name();
      table_.put(Encoder(backlog_order_prefix).ordered(ready_.front().place.order()).uuid(signal.counts.key()).take(),
                 {});
      return table_.put(backlog_key(signal.counts.key()), {Encoder().text(name.space).text(name.id).take()});
    }
    std::ranges::pop_heap(ready_, came_later);
    WaiterEntry entry = std::move(ready_.back());
    ready_.pop_back();
    if (!release_stored(signal, entry)) continue;
    if (auto next = signal.waiters.next(entry.key, WaiterKey::whole, WaiterKey::to_target)) {
      ready_.push_back(*std::move(next));
      std::ranges::push_heap(ready_, came_later);
    }
  }
}

bool SignalTable::has_backlog() const { return table_.first(backlog_prefix).has_value(); }

void SignalTable::release_backlog(TimePoint now, Effects& effects) {
  // A backlog that format 1 left is not in the first list.
  for (const std::string_view prefix : {backlog_order_prefix, backlog_prefix}) {
    for (auto key = table_.first(prefix); key && !departures_.is_full(); key = table_.next(prefix, *key)) {
      const std::string own_key = backlog_key(Decoder(std::string_view(*key).substr(key->size() - 16)).uuid());
      const std::optional<StoredValue> record = table_.get(own_key);
      table_.erase(*key);
      if (!record) continue;
      table_.erase(own_key);
      Decoder in(record->bytes);
      const SignalName name{std::string(in.text()), std::string(in.text())};
      StoredSignal signal(table_, index_, name, now);
      release_ready(signal, {});
      signal.save();
    }
  }
  finish(now, effects);
}

}  // namespace sluice::waiting
