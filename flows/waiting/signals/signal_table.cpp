#include <algorithm>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>
#include <sluice/flows/waiting/signals/replay_filter.hpp>
#include <sluice/flows/waiting/signals/signal_table.hpp>

namespace sluice::waiting {
namespace {

/// Bounds the memory of one transaction when a gate releases many waiters.
constexpr std::size_t max_releases = 1024;

constexpr std::string_view backlog_prefix = "b";
constexpr std::string_view order_key = "o";

std::string backlog_key(const Uuid& signal) { return Encoder(backlog_prefix).uuid(signal).take(); }

/// The first key under `prefix` that differs from `key` within its first `length` bytes.
std::optional<std::string> skip(const Table& table, std::string_view prefix, const std::string& key,
                                std::size_t length) {
  return table.seek(prefix, key.substr(0, length) + std::string(ParkedWaiter::target_end + 9 - length, '\xff'));
}

bool may_name(const SignalClaim& claim, const SignalName& signal) {
  return claim.space == signal.space && (!claim.is_identifier_fixed || claim.identifier == signal.id);
}

void send(const ParkedWaiter& parked, const Siblings& part, const char* relationship, const SignalView& view,
          TimePoint now, SignalTable::Effects& effects, const AttributeMap& more = {}) {
  try {
    effects.releases.push_back({parked.processor, relationship, parked.leaving(part, view, now, more), parked.ticket});
  } catch (const Error& error) {
    effects.warnings.push_back(fmt::format("{}: {}", parked.processor, error.what()));
    effects.releases.push_back({parked.processor, "failure", part, parked.ticket});
  }
}

}  // namespace

SignalTable::SignalTable(Table& table, std::map<std::string, WaitRules> rules, Duration retention)
    : table_(table), rules_(std::move(rules)), unclaimed_(table, retention) {}

SignalCounts::Tracking SignalTable::tracking_for(const SignalName& signal) const {
  using Tracking = SignalCounts::Tracking;
  Tracking tracking = Tracking::none;
  for (const auto& [processor, rules] : rules_) {
    if (!may_name(rules.claim, signal)) continue;
    if (rules.claim.own_fragments) return Tracking::counts;
    if (!rules.claim.may_be_gate) tracking = Tracking::marks;
  }
  return tracking;
}

void SignalTable::notify(const std::vector<SignalUpdate>& updates, TimePoint now, Effects& effects) {
  const auto origin_of = [&](const SignalUpdate& update) {
    return tracking_for(update.sum.signal) == SignalCounts::Tracking::counts ? update.origin.get() : nullptr;
  };
  std::set<std::uint64_t> counters{digest("").high};
  for (const SignalUpdate& update : updates) counters.insert(digest(update.sum.counter).high);
  std::size_t checked = 0;
  const auto release_up_to = [&](std::size_t end) {
    for (; checked < end; ++checked)
      release_ready(updates[checked].sum.signal, {origin_of(updates[checked]), &counters}, now, effects);
  };

  for (std::size_t index = 0; index < updates.size(); ++index) {
    const SignalUpdate& update = updates[index];
    if (update.sum.delta <= 0) release_up_to(index);
    SignalCounts counts(table_, update.sum.signal, now);
    const SignalCounts::Tracking tracking = tracking_for(update.sum.signal);
    std::optional<SignalUpdate> rest;
    if (tracking != SignalCounts::Tracking::none && update.sum.delta != 0 && !update.fragment_indexes.empty()) {
      rest = ReplayFilter(table_, counts.key()).without_repeats(update, now);
    }
    if (rest) {
      effects.warnings.push_back(fmt::format(
          "signal '{}': {} did not add {} to counter '{}', since a flowfile and its replayed copy count once. To count "
          "it all the same, use 'sluice signals set'",
          update.sum.signal.id, update.notifier, update.sum.delta - rest->sum.delta, update.sum.counter));
      if (rest->fragment_indexes.empty()) continue;
    }
    if (const Split* expired = counts.apply(rest ? *rest : update, tracking)) {
      effects.warnings.push_back(
          fmt::format("signal '{}': {} came late for counter '{}', after the flowfile that {} split had expired",
                      update.sum.signal.id, update.sum.delta, update.sum.counter, expired->splitter));
    }
  }
  release_up_to(updates.size());
  unclaimed_.note_change(now);
}

void SignalTable::sweep(TimePoint now, Effects& effects) {
  const auto is_kept = [&](const SignalName& signal, const Counters& counters) {
    return std::ranges::any_of(rules_, [&](const auto& rules) {
      const SignalClaim& claim = rules.second.claim;
      const bool hands_out_permits = claim.is_identifier_fixed && !claim.own_fragments;
      return (claim.may_be_gate || hands_out_permits) && may_name(claim, signal) &&
             (claim.counter.value_or("").empty() || counters.contains(*claim.counter));
    });
  };
  for (std::string& line : unclaimed_.sweep(now, is_kept)) effects.warnings.push_back(std::move(line));
}

void SignalTable::clear(const SignalName& signal, TimePoint now) { SignalCounts(table_, signal, now).forget(); }

void SignalTable::withdraw(ParkedWaiter parked, const Siblings& keep, TimePoint now) {
  const Uuid signal = SignalCounts(table_, parked.waiter.signal, now).key();
  if (keep.count == 0) return parked.erase(table_, signal);
  parked.flowfiles = keep;
  parked.store(table_, signal);
}

void SignalTable::withdraw_proxies(const Uuid& ticket, std::size_t count, TimePoint now) {
  const std::optional<ParkedWaiter> parked = ParkedWaiter::with_ticket(table_, ticket);
  if (!parked) return;
  const Siblings& all = parked->flowfiles;
  withdraw(*parked, all.part(0, all.count - std::min(all.count, count)), now);
}

std::optional<SignalRecords> SignalTable::take_counts(TimePoint now) {
  const std::optional<std::string> root = table_.first(SignalCounts::root_prefix);
  if (!root) return std::nullopt;
  const SignalName name = SignalCounts::name_in(table_.get(*root).value());
  SignalCounts counts(table_, name, now);
  SignalRecords taken = counts.records();
  counts.forget();
  return taken;
}

std::optional<ParkedWaiter> SignalTable::take_waiter(std::string& position, TimePoint now) {
  std::optional<ParkedWaiter> parked = ParkedWaiter::next(table_, position);
  if (parked) withdraw(*parked, {}, now);
  return parked;
}

void SignalTable::add_counts(const SignalRecords& counts, TimePoint now, Effects& effects) {
  SignalCounts(table_, counts.signal, now).add_records(counts);
  release_ready(counts.signal, {}, now, effects);
  unclaimed_.note_change(now);
}

void SignalTable::arrive(ParkedWaiter parked, TimePoint now, Effects& effects) {
  SignalCounts counts(table_, parked.waiter.signal, now);
  // A proxy may come from a node with another version of the flow.
  const auto rules = rules_.find(parked.processor);
  const bool parks = rules == rules_.end() || rules->second.parks;

  std::vector<SignalUpdate> repeats;
  if (parked.flowfiles.traits->is_replayed) repeats = ReplayFilter(table_, counts.key()).admit(parked, now);
  for (const SignalUpdate& update : repeats) counts.apply(update, tracking_for(parked.waiter.signal));
  if (!repeats.empty()) unclaimed_.note_change(now);

  // With a backlog, earlier waiters go first. Without one, no parked waiter can use the present counts.
  if (!parks || !table_.get(backlog_key(counts.key()))) {
    const Siblings rest = release(counts, parked, now, effects);
    if (rest.count == 0) drop_unneeded_counts(counts, parked, false);
    if (!repeats.empty()) release_ready(parked.waiter.signal, {}, now, effects);
    if (rest.count == 0) return;
    parked.flowfiles = rest;
  }
  if (!parks) {
    return send(parked, parked.flowfiles, "wait", counts.view(parked.scope(), parked.waiter.counter), now, effects);
  }

  const std::optional<StoredValue> last = table_.get(order_key);
  parked.order = last ? Decoder(last->bytes).number() + 1 : 0;
  table_.put(order_key, {Encoder().number(parked.order).take()});
  parked.store(table_, counts.key());
  if (!parked.ticket) effects.parked.push_back({parked.processor, parked.flowfiles});
}

/// A Wait with a target of 0 reads counters, and takes those that nothing else may need.
void SignalTable::take_counters(SignalCounts& counts, const ParkedWaiter& reader, const SignalView& view) {
  if (view.counters.empty() || table_.first(Encoder(ParkedWaiter::prefix).uuid(counts.key()).take())) return;
  const std::string& named = reader.waiter.counter;
  for (const auto& [counter, count] : view.counters) {
    if ((named.empty() || named == counter) && !is_claimed(reader, counter)) counts.reset(counter);
  }
  counts.forget_if_spent();
}

/// Releases as many of the flowfiles as the signal allows, and returns the rest.
Siblings SignalTable::release(SignalCounts& counts, const ParkedWaiter& parked, TimePoint now, Effects& effects) {
  const Waiter& waiter = parked.waiter;
  const bool spends = waiter.target > 0 && waiter.releasable > 0;
  Siblings rest = parked.flowfiles;
  while (rest.count > 0) {
    const SignalView view = counts.view(parked.scope(), waiter.counter);
    const bool has_pass = spends && view.passes > 0;
    if (!has_pass && waiter.target > 0 &&
        (view.count(waiter.counter) < waiter.target ||
         counts.progress(view, parked.scope(), waiter.counter) < waiter.target)) {
      break;
    }

    std::size_t leaving = rest.count;
    if (spends) {
      const std::int64_t passes = has_pass ? view.passes : waiter.releasable;
      leaving = std::min(leaving, static_cast<std::size_t>(passes));
      counts.spend(parked.scope(), waiter.counter, has_pass ? 0 : waiter.target,
                   passes - static_cast<std::int64_t>(leaving));
    } else if (waiter.releasable > 0) {
      leaving = std::min(leaving, static_cast<std::size_t>(waiter.releasable));
      take_counters(counts, parked, view);
    }
    SLUICE_ASSERT(leaving > 0);
    send(parked, rest.part(0, leaving), "success", view, now, effects);
    rest = rest.part(leaving, rest.count - leaving);
  }
  return rest;
}

/// Returns whether all of the flowfiles left.
bool SignalTable::release_stored(SignalCounts& counts, const ParkedWaiter& parked, TimePoint now, Effects& effects) {
  ParkedWaiter rest = parked;
  rest.flowfiles = release(counts, parked, now, effects);
  const std::size_t left = parked.flowfiles.count - rest.flowfiles.count;
  if (left == 0) return false;

  if (!parked.ticket) effects.unparked.push_back({parked.processor, parked.flowfiles.part(0, left)});
  if (rest.flowfiles.count > 0) {
    rest.store(table_, counts.key());
    return false;
  }
  parked.erase(table_, counts.key());
  drop_unneeded_counts(counts, parked, false);
  return true;
}

void SignalTable::find_ready(const SignalCounts& counts, const std::string& scope_prefix, const Change& change,
                             std::map<std::uint64_t, std::string>& ready) const {
  for (auto key = table_.first(scope_prefix); key;) {
    const std::uint64_t counter = Decoder(std::string_view(*key).substr(ParkedWaiter::scope_end)).ordered();
    if (change.counters != nullptr && !change.counters->contains(counter)) {
      key = skip(table_, scope_prefix, *key, ParkedWaiter::counter_end);
      continue;
    }
    const ParkedWaiter first = ParkedWaiter::load(table_, *key);
    const SignalView view = counts.view(first.scope(), first.waiter.counter);
    const bool may_go = view.passes > 0 || view.count(first.waiter.counter) >= first.waiter.target;
    if (may_go) ready.emplace(first.order, *key);
    // Targets ascend, so once one is out of reach, so are this counter's others.
    key = skip(table_, scope_prefix, *key, may_go ? ParkedWaiter::target_end : ParkedWaiter::counter_end);
  }
}

/// Releases the waiters that a change has satisfied, in the order in which they came.
void SignalTable::release_ready(const SignalName& signal, const Change& change, TimePoint now, Effects& effects) {
  SignalCounts counts(table_, signal, now);
  const std::string prefix = Encoder(ParkedWaiter::prefix).uuid(counts.key()).take();

  std::map<std::uint64_t, std::string> ready;
  for (auto key = table_.first(prefix); key;) {
    // Of the waiters on a splitter that the fragments went through, only those on their own splits can see them.
    bool is_on_path = false;
    for (const Split* level = change.origin; level != nullptr; level = level->outer.get()) {
      const std::string own = ParkedWaiter::scope_prefix(counts.key(), level);
      if (own.compare(0, ParkedWaiter::splitter_end, *key, 0, ParkedWaiter::splitter_end) != 0) continue;
      is_on_path = true;
      find_ready(counts, own, change, ready);
    }
    if (!is_on_path) find_ready(counts, key->substr(0, ParkedWaiter::scope_end), change, ready);
    key = skip(table_, prefix, *key, is_on_path ? ParkedWaiter::splitter_end : ParkedWaiter::scope_end);
  }

  while (!ready.empty()) {
    if (effects.releases.size() >= max_releases) {
      return table_.put(backlog_key(counts.key()), {Encoder().text(signal.space).text(signal.id).take()});
    }
    const std::string key = std::move(ready.extract(ready.begin()).mapped());
    if (!release_stored(counts, ParkedWaiter::load(table_, key), now, effects)) continue;
    if (const auto next = table_.next(key.substr(0, ParkedWaiter::target_end), key)) {
      ready.emplace(ParkedWaiter::order_in(*next), *next);
    }
  }
}

bool SignalTable::has_backlog() const { return table_.first(backlog_prefix).has_value(); }

void SignalTable::release_backlog(TimePoint now, Effects& effects) {
  for (auto key = table_.first(backlog_prefix); key && effects.releases.size() < max_releases;
       key = table_.next(backlog_prefix, *key)) {
    const StoredValue record = table_.get(*key).value();
    Decoder in(record.bytes);
    table_.erase(*key);
    release_ready({std::string(in.text()), std::string(in.text())}, {}, now, effects);
  }
}

bool SignalTable::is_claimed(const ParkedWaiter& gone, const std::string& counter) const {
  const auto own = rules_.find(gone.processor);
  return std::ranges::any_of(rules_, [&](const auto& other) {
    const SignalClaim& claim = other.second.claim;
    if (claim.space != gone.waiter.signal.space) return false;
    if (!claim.counter) return counter != consumed_counter;
    if (other.first == gone.processor) return false;
    // A Wait on the total names no counter, and claims them only if it spells the signal the same way.
    if (claim.counter->empty()) return own != rules_.end() && claim.identifier == own->second.claim.identifier;
    return *claim.counter == counter;
  });
}

/// Removes what no one needs once a waiter has gone.
void SignalTable::drop_unneeded_counts(SignalCounts& counts, const ParkedWaiter& gone, bool expired) {
  const Waiter& waiter = gone.waiter;
  if (waiter.releasable == 0 || waiter.target == 0) return;
  const Split* scope = gone.scope();
  if (scope == nullptr) {
    if (!expired) counts.forget_if_spent();
    return;
  }
  if (!expired) counts.set_expired(*scope, false);
  if (table_.first(ParkedWaiter::scope_prefix(counts.key(), scope)) || counts.view(scope, waiter.counter).passes > 0)
    return;

  // A surplus stays for a clone of the flowfile that may yet come, however the batches fell.
  const SignalView own{counts.own(*scope)};
  const bool surplus = !expired && own.count(waiter.counter) != 0;
  counts.drop(*scope, [&](const std::string& counter) {
    if (surplus && (waiter.counter.empty() || counter == waiter.counter)) return true;
    return own.count(counter) != 0 && is_claimed(gone, counter);
  });
  if (!expired) counts.forget_if_spent();
}

std::optional<TimePoint> SignalTable::next_deadline(TimePoint from) const {
  const auto key = table_.seek(ParkedWaiter::deadline_prefix, ParkedWaiter::deadline_key(from));
  if (!key) return std::nullopt;
  return Decoder(std::string_view(*key).substr(ParkedWaiter::deadline_prefix.size())).ordered_time();
}

void SignalTable::expire(TimePoint from, TimePoint now, Effects& effects) {
  const std::string end = ParkedWaiter::deadline_key(now + Duration(1));
  for (auto timer = table_.seek(ParkedWaiter::deadline_prefix, ParkedWaiter::deadline_key(from));
       timer && *timer < end && effects.releases.size() < max_releases;
       timer = table_.next(ParkedWaiter::deadline_prefix, *timer)) {
    const std::string key = table_.get(*timer).value_or(StoredValue{}).bytes;
    if (!table_.get(key)) {  // it was damaged, and has been set aside
      table_.erase(*timer);
      continue;
    }
    ParkedWaiter parked = ParkedWaiter::load(table_, key);
    SignalCounts counts(table_, parked.waiter.signal, now);
    if (release_stored(counts, parked, now, effects)) continue;  // a complete count wins

    parked.flowfiles = ParkedWaiter::load(table_, key).flowfiles;
    AttributeMap more;
    if (const Split* scope = parked.scope()) {
      more["wait.missing.fragments"] = counts.missing(*scope, parked.waiter.counter);
      counts.set_expired(*scope, true);
      unclaimed_.note_change(now);
    }
    send(parked, parked.flowfiles, "expired", counts.view(parked.scope(), parked.waiter.counter), now, effects, more);
    if (!parked.ticket) effects.unparked.push_back({parked.processor, parked.flowfiles});
    parked.erase(table_, counts.key());

    const auto rules = rules_.find(parked.processor);
    if (rules != rules_.end() && !rules->second.expired_return) drop_unneeded_counts(counts, parked, true);
  }
}

}  // namespace sluice::waiting
