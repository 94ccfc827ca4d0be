// The changes to a SignalTable that no flowfile makes: expiry, changes by hand, and moves to another node.

#include <algorithm>
#include <utility>

#include <sluice/flows/waiting/signals/signal_table.hpp>

namespace sluice::waiting {
namespace {

constexpr std::size_t names_per_search = 1024;

WaiterEntry entry_of(const ParkedWaiter& parked) {
  return WaiterEntry::of(parked.waiter, parked.flowfiles, parked.place);
}

}  // namespace

std::optional<TimePoint> SignalTable::next_deadline(TimePoint from) const {
  const auto key = table_.seek(WaiterPage::deadline_prefix, WaiterPage::deadline_key(from));
  if (!key) return std::nullopt;
  return Decoder(std::string_view(*key).substr(WaiterPage::deadline_prefix.size())).ordered_time();
}

void SignalTable::expire(const ParkedWaiter& parked, TimePoint now) {
  const Waiter& waiter = parked.waiter;
  StoredSignal signal(table_, index_, waiter.signal, now);
  WaiterEntry entry = entry_of(parked);
  if (release_stored(signal, entry)) return signal.save();  // a complete count wins

  const Demand demand{parked.processor, waiter.counter, waiter.target, waiter.releasable, parked.scope()};
  WaitResult result{.relationship = "expired", .replace_attributes = waiter.replace_attributes};
  if (demand.scope != nullptr) {
    result.missing_fragments = signal.counts.missing(*demand.scope, waiter.counter);
    signal.counts.set_expired(*demand.scope, true);
    unclaimed_.note_change(now);
  }
  result.view = signal.counts.view(demand.scope, waiter.counter);
  departures_.add(entry.place, entry.count, entry.flowfile_bytes, std::move(result));
  signal.waiters.erase(entry);
  if (!rules_.expired_return(parked.processor)) rules_.drop_unneeded_counts(signal, demand, true);
  signal.save();
}

void SignalTable::expire(TimePoint from, TimePoint now, Effects& effects) {
  constexpr std::string_view prefix = WaiterPage::deadline_prefix;
  const std::string end = WaiterPage::deadline_key(now + Duration(1));
  for (auto timer = table_.seek(prefix, WaiterPage::deadline_key(from));
       timer && *timer < end && !departures_.is_full(); timer = table_.next(prefix, *timer)) {
    const WaiterPage* page = pages_.find(WaiterPage::number_in(*timer));
    if (page == nullptr || page->empty()) {  // it was damaged, and has been set aside
      table_.erase(*timer);
      continue;
    }
    for (const ParkedWaiter& parked : page->waiters()) {
      if (!departures_.is_full()) expire(parked, now);
    }
  }
  finish(now, effects);
}

void SignalTable::sweep(TimePoint now, Effects& effects) {
  const auto is_kept = [&](const SignalName& signal, const Counters& counters) {
    return rules_.keeps(signal, counters);
  };
  for (std::string& line : unclaimed_.sweep(now, is_kept)) effects.warnings.push_back(std::move(line));
  index_.save();
}

void SignalTable::clear(const SignalName& signal, TimePoint now) {
  StoredSignal stored(table_, index_, signal, now);
  stored.counts.forget();
  stored.save();
  index_.save();
}

/// Leaves `keep` flowfiles in the waiter's entry.
void SignalTable::remove_entry(const ParkedWaiter& parked, std::size_t keep, TimePoint now) {
  StoredSignal signal(table_, index_, parked.waiter.signal, now);
  WaiterEntry entry = entry_of(parked);
  entry.count = keep;
  keep == 0 ? signal.waiters.erase(entry) : signal.waiters.put(std::move(entry));
  signal.save();
}

void SignalTable::withdraw(const ParkedWaiter& parked, const Siblings& keep, TimePoint now) {
  WaiterPage* page = pages_.find(parked.place.page);
  if (page == nullptr) return;
  page->keep(parked.place.slot, keep);
  pages_.save(*page);
  remove_entry(parked, keep.count, now);
  index_.save();
}

std::optional<ParkedWaiter> SignalTable::proxies_with(const Uuid& ticket) {
  const std::optional<std::uint64_t> number = WaiterPage::number_for(table_, ticket);
  const WaiterPage* page = number ? pages_.find(*number) : nullptr;
  if (page == nullptr || page->empty()) return std::nullopt;
  return page->waiters().front();
}

std::optional<SignalRecords> SignalTable::take_counts(TimePoint now) {
  while (may_have_counts_) {
    if (to_take_.names.empty()) {
      const bool is_from_start = !to_take_.next;
      to_take_ = StoredSignal::with_counts(index_, to_take_.next.value_or(Uuid{}), names_per_search);
      may_have_counts_ = !is_from_start || !to_take_.names.empty();
      continue;
    }
    const SignalName name = std::move(to_take_.names.back());
    to_take_.names.pop_back();
    StoredSignal signal(table_, index_, name, now);
    if (!signal.counts.last_change()) continue;
    SignalRecords taken = signal.counts.records();
    signal.counts.forget();
    signal.save();
    index_.save();
    return taken;
  }
  return std::nullopt;
}

std::vector<ParkedWaiter> SignalTable::take_waiters(TimePoint now) {
  const std::optional<ParkedWaiter> first = WaiterScanner(table_).next();
  if (!first) return {};
  WaiterPage& page = *pages_.find(first->place.page);
  std::vector<ParkedWaiter> waiters = page.waiters();
  for (const ParkedWaiter& parked : waiters) {
    page.keep(parked.place.slot, {});
    remove_entry(parked, 0, now);
  }
  pages_.save(page);
  index_.save();
  return waiters;
}

void SignalTable::add_counts(const SignalRecords& counts, TimePoint now, Effects& effects) {
  StoredSignal signal(table_, index_, counts.signal, now);
  signal.counts.add_records(counts);
  release_ready(signal, {});
  signal.save();
  unclaimed_.note_change(now);
  finish(now, effects);
}

}  // namespace sluice::waiting
