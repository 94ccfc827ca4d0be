#include <sluice/flows/waiting/signals/signal_repair.hpp>
#include <sluice/flows/waiting/signals/stored_signal.hpp>
#include <sluice/flows/waiting/signals/waiter_pages.hpp>

namespace sluice::waiting {
namespace {

constexpr std::size_t repairs_per_commit = 4096;

}  // namespace

void repair_signals(Table& table, const std::function<void()>& commit) {
  HashIndex index(table);
  WaiterPages pages(table);
  std::size_t repairs = 0;
  const auto save = [&](StoredSignal& signal) {
    signal.save();
    if (++repairs % repairs_per_commit != 0) return;
    index.save();
    commit();
  };

  std::vector<std::pair<Uuid, WaiterEntry>> lost;
  StoredSignal::for_each_awaited(table, index, [&](const Uuid& key, const SignalWaiters& waiters) {
    for (auto entry = waiters.first(); entry; entry = waiters.next(entry->key, WaiterKey::whole, WaiterKey::none)) {
      const WaiterPage* page = pages.find(entry->place.page);
      if (page == nullptr || page->flowfiles(entry->place.slot).count == 0) lost.emplace_back(key, *entry);
    }
    return true;
  });
  for (const auto& [key, entry] : lost) {
    const SignalName name = StoredSignal::name_of(index, key);
    StoredSignal signal(table, index, name, key, {});
    signal.waiters.erase(entry);
    save(signal);
  }

  WaiterScanner scanner(table);
  while (const std::optional<ParkedWaiter> parked = scanner.next()) {
    StoredSignal signal(table, index, parked->waiter.signal, {});
    WaiterEntry entry = WaiterEntry::of(parked->waiter, parked->flowfiles, parked->place);
    const std::optional<WaiterEntry> listed = signal.waiters.first(entry.key, WaiterKey::whole);
    if (listed && listed->count == entry.count) continue;
    signal.waiters.put(std::move(entry));
    save(signal);
  }
  index.save();
  commit();
}

}  // namespace sluice::waiting
