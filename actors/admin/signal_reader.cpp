#include <set>

#include <fmt/format.h>

#include <sluice/actors/admin/signal_reader.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/waiting/signals/stored_signal.hpp>
#include <sluice/flows/waiting/signals/waiter_pages.hpp>

namespace sluice::admin {
namespace {

/// No count of a signal's waiters is stored, and a gate may have millions.
constexpr std::uint64_t max_counted_records = 10'000;
constexpr std::uint64_t waiters_in_listing = 3;
constexpr std::uint64_t waiters_consulted = 100;
constexpr std::size_t names_per_search = 1024;

std::string quoted_list(const std::set<std::string>& names) {
  std::vector<std::string> all;
  all.reserve(names.size());
  for (const std::string& name : names) all.push_back(quote(name));
  return fmt::format("{}", fmt::join(all, ", "));
}

std::optional<waiting::ParkedWaiter> load(waiting::WaiterPages& pages, const waiting::WaiterEntry& entry) {
  const waiting::WaiterPage* page = pages.find(entry.place.page);
  return page != nullptr ? page->waiter(entry.place.slot) : std::nullopt;
}

}  // namespace

WaiterState SignalReader::state_of(waiting::ParkedWaiter parked) {
  WaiterState state{std::move(parked)};
  const Waiter& waiter = state.parked.waiter;
  const Split* scope = state.parked.scope();
  const waiting::StoredSignal signal(table_, index_, waiter.signal, flow_.now());
  const waiting::SignalCounts& counts = signal.counts;
  state.count = counts.progress(counts.view(scope, waiter.counter), scope, waiter.counter);
  if (scope != nullptr) state.missing = counts.missing(*scope, waiter.counter);
  return state;
}

std::optional<SignalState> SignalReader::read(const SignalName& name, std::uint64_t max_waiters) {
  using waiting::WaiterKey;
  const waiting::StoredSignal signal(table_, index_, name, flow_.now());
  SignalState state{name, signal.counts.view(nullptr, {}).counters, signal.counts.last_change()};
  waiting::WaiterPages pages(table_);
  std::uint64_t records = 0;
  for (auto entry = signal.waiters.first(); entry && state.is_waiting_exact;
       entry = signal.waiters.next(entry->key, WaiterKey::whole, WaiterKey::none)) {
    state.is_waiting_exact = ++records <= max_counted_records;
    if (state.is_waiting_exact) state.waiting += entry->count;
    if (state.waiters.size() == max_waiters) continue;
    if (auto parked = load(pages, *entry)) state.waiters.push_back(state_of(*std::move(parked)));
  }
  if (!state.changed && state.waiting == 0) return std::nullopt;
  return state;
}

void SignalReader::for_each(const std::function<bool(const SignalState&)>& visit) {
  // Those that someone waits on come first, since a listing is cut short.
  waiting::WaiterPages pages(table_);
  bool goes_on = true;
  waiting::StoredSignal::for_each_awaited(table_, index_, [&](const Uuid&, const waiting::SignalWaiters& waiters) {
    const std::optional<waiting::WaiterEntry> first = waiters.first();
    const auto parked = first ? load(pages, *first) : std::nullopt;
    const auto state = parked ? read(parked->waiter.signal, waiters_in_listing) : std::nullopt;
    return goes_on = !state || visit(*state);
  });
  for (std::optional<Uuid> from = Uuid{}; from && goes_on;) {
    const auto [names, next] = waiting::StoredSignal::with_counts(index_, *from, names_per_search);
    from = next;
    for (const SignalName& name : names) {
      if (const auto state = read(name, 0); state && state->waiting == 0 && !visit(*state)) return;
    }
  }
}

std::vector<WaiterState> SignalReader::first_waiters(std::uint64_t limit) {
  std::vector<WaiterState> waiters;
  for (waiting::WaiterScanner scanner(table_); waiters.size() < limit;) {
    std::optional<waiting::ParkedWaiter> parked = scanner.next();
    if (!parked) break;
    waiters.push_back(state_of(std::move(*parked)));
  }
  return waiters;
}

SignalName SignalReader::name_for(const std::string& id, const std::optional<std::string>& space) {
  if (space) return {*space, id};
  std::set<std::string> spaces;
  for (const store::Topology::ProcessorInfo& info : flow_.topology().processors) {
    if (info.wait) spaces.insert(info.wait->claim.space);
  }
  std::set<std::string> in_use;
  if (read({"", id}, 0)) in_use.insert("");
  for (const std::string& candidate : spaces) {
    if (!candidate.empty() && read({candidate, id}, 0)) in_use.insert(candidate);
  }
  if (!in_use.empty()) spaces = in_use;
  if (spaces.size() > 1) {
    throw Error("the signal {} may be that of any of the cache services {}: name one", quote(id), quoted_list(spaces));
  }
  return {spaces.empty() ? "" : *spaces.begin(), id};
}

std::string SignalReader::counter_for(const SignalName& name) {
  std::set<std::string> counters;
  const SignalState state = read(name, waiters_consulted).value_or(SignalState{});
  for (const WaiterState& waiter : state.waiters) counters.insert(waiter.parked.waiter.counter);
  for (const store::Topology::ProcessorInfo& info : flow_.topology().processors) {
    if (!info.wait || !state.waiters.empty()) continue;
    const SignalClaim& claim = info.wait->claim;
    const bool may_ask = claim.space == name.space && (!claim.is_identifier_fixed || claim.identifier == name.id);
    if (may_ask && claim.counter) counters.insert(*claim.counter);
  }
  if (counters.size() > 1) {
    throw Error("the signal {} is waited on for the counters {}, where \"\" is the total: name one", quote(name.id),
                quoted_list(counters));
  }
  return counters.empty() ? "" : *counters.begin();
}

waiting::Counters SignalReader::counters_in_total(const SignalName& name) {
  const SignalState state = read(name, waiters_consulted).value_or(SignalState{});
  for (const WaiterState& waiter : state.waiters) {
    if (!waiter.parked.waiter.counter.empty()) continue;
    return waiting::StoredSignal(table_, index_, name, flow_.now()).counts.view(waiter.parked.scope(), {}).counters;
  }
  return state.counters;
}

}  // namespace sluice::admin
