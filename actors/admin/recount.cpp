#include <algorithm>

#include <sluice/actors/admin/parked_flowfiles.hpp>
#include <sluice/actors/admin/recount.hpp>
#include <sluice/actors/transactions/queue_state.hpp>
#include <sluice/flows/waiting/signals/signal_repair.hpp>
#include <sluice/flows/waiting/signals/waiter_page.hpp>
#include <sluice/storage/store/cluster_records.hpp>
#include <sluice/storage/store/staged_table.hpp>

namespace sluice::admin {

void recount(store::Store& store, const store::Topology& topology) {
  store::StagedTable signals(store, store::signals_prefix);
  waiting::repair_signals(signals, [&] {
    const store::StagedChanges staged = signals.take_changes();
    if (!staged.committed) return;
    store.commit(staged.changes);
    *staged.committed = true;
  });

  std::map<std::string, Load> parked;
  for (const ParkedBatch& it : read_parked(store, topology)) parked[it.processor] += it.batch.load();

  store::Changes changes;
  std::uint64_t last_sequence = store::read_last_sequence(store);
  const transactions::QueueStates queues(topology, store);
  for (const auto& [name, queue] : queues.all()) {
    const bool is_parked = name.kind == QueueName::Kind::parked;
    if (is_parked && !queue.processor) continue;  // only the processor's type tells where its bins are
    Load load = is_parked ? parked[name.name] : Load{};
    queue.records.read(store, {}, {}, [&](const store::QueueEntry& entry) {
      load += entry.rest().load();
      last_sequence = std::max(last_sequence, entry.sequence());
      return true;
    });
    if (name == store::transit_queue()) {
      store::read_outbox_keys(store, [&](MemberId to, std::uint64_t sequence) {
        if (const auto payload = store.get(store::outbox_key(to, sequence)).value().batch) load += payload->load();
        last_sequence = std::max(last_sequence, sequence);
        return true;
      });
    }
    store::write_total(changes, name, {load, queue.ordering});
  }
  store::read_dead_letters(store, last_sequence, [&](std::uint64_t sequence, const store::DeadLetters&) {
    last_sequence = sequence;
    return true;
  });
  store::write_last_sequence(changes, last_sequence + 1);

  const std::string timers = store::signals_prefix + std::string(waiting::WaiterPage::deadline_prefix);
  store.scan(timers, {}, [&](std::string_view key, const StoredValue& timer) {
    if (!store.get(store::signals_prefix + timer.bytes)) changes.emplace(key, std::nullopt);
    return true;
  });
  store.commit(changes);
  store.recounted();
}

}  // namespace sluice::admin
