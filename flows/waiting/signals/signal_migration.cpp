#include <sluice/flows/waiting/signals/replay_filter.hpp>
#include <sluice/flows/waiting/signals/signal_migration.hpp>
#include <sluice/flows/waiting/signals/stored_signal.hpp>
#include <sluice/flows/waiting/signals/waiter_page.hpp>

namespace sluice::waiting {
namespace {

constexpr std::string_view old_waiter_prefix = "w";
constexpr std::size_t bytes_per_commit = mebibytes(8).bytes;
constexpr std::size_t bytes_per_record = 512;

void move_root(Table& table, HashIndex& index, const std::string& key, const StoredValue& root) {
  const SignalName name = SignalCounts::name_in(root.bytes);
  StoredSignal signal(table, index, name, {});
  signal.counts.add_records({name, {{key, root.bytes}}});
  const auto has = [&](std::string_view prefix) {
    return table.first(Encoder(prefix).uuid(signal.counts.key()).take());
  };
  signal.counts.restore(root.bytes, has("n") || has("m"));
  signal.save();
}

/// The page takes the waiter's order as its number, and so replaces the old keys of its deadline and ticket.
void move_waiter(Table& table, HashIndex& index, std::string_view key, const StoredValue& record) {
  const ParkedWaiter parked = ParkedWaiter::from(record);
  WaiterPage page(Decoder(key.substr(key.size() - 8)).ordered(), {parked.processor, parked.since, parked.ticket},
                  parked.waiter.patience);
  StoredSignal signal(table, index, parked.waiter.signal, {});
  signal.waiters.put(WaiterEntry::of(parked.waiter, parked.flowfiles, page.add(parked.waiter, parked.flowfiles)));
  signal.save();
  page.save(table);
}

}  // namespace

bool migrate_signals(Table& table) {
  HashIndex index(table, {0});  // the old keys come in the index's order, so a log would gain nothing
  std::size_t bytes = 0;
  for (const std::string_view prefix : {SignalCounts::root_prefix, old_waiter_prefix}) {
    for (auto key = table.first(prefix); key && bytes < bytes_per_commit; key = table.next(prefix, *key)) {
      const std::optional<StoredValue> found = table.get(*key);
      if (!found) continue;  // a reader converts in memory, while an engine of format 1 may be running
      const StoredValue& record = *found;
      bytes += bytes_per_record + record.bytes.size() + (record.batch ? record.batch->memory_bytes() : 0);
      prefix == old_waiter_prefix ? move_waiter(table, index, *key, record) : move_root(table, index, *key, record);
      table.erase(*key);
    }
  }
  index.save();
  if (bytes >= bytes_per_commit) return true;
  ReplayFilter(table).look_for_copies();
  return false;
}

}  // namespace sluice::waiting
