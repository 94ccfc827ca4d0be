#include <sluice/actors/admin/parked_flowfiles.hpp>
#include <sluice/actors/admin/table_view.hpp>
#include <sluice/flows/waiting/descendants/descendant_tracker.hpp>
#include <sluice/flows/waiting/signals/waiter_pages.hpp>
#include <sluice/storage/store/cluster_records.hpp>
#include <sluice/storage/store/schema.hpp>
#include <sluice/storage/store/sink_keys.hpp>
#include <sluice/storage/store/staged_table.hpp>

namespace sluice::admin {

std::vector<ParkedBatch> read_parked(const store::Store& store, const store::Topology& topology) {
  std::map<std::uint64_t, ParkedBatch> waiters;
  const TableView signals(store, store::signals_prefix);
  for (waiting::WaiterScanner scanner(signals); const std::optional<waiting::ParkedWaiter> parked = scanner.next();) {
    if (parked->ticket) continue;
    ParkedBatch& page = waiters[parked->place.page];
    page.processor = parked->processor;
    page.batch.append(parked->flowfiles);
  }
  std::vector<ParkedBatch> all;
  all.reserve(waiters.size());
  for (auto& [order, parked] : waiters) all.push_back(std::move(parked));

  const store::StagedTable cluster(store, store::cluster_prefix);
  for (std::string key; const std::optional<store::HeldBatch> held = store::HeldBatch::next(cluster, key);)
    all.push_back({held->processor, *held->batch});
  const store::StagedTable descendants(store, store::descendants_prefix);
  for (std::string position;
       const std::optional<waiting::Ancestor> ancestor = waiting::DescendantTracker::next(descendants, position);) {
    all.push_back({ancestor->descendants.processor, Batch(ancestor->flowfile)});
  }
  for (const store::Topology::ProcessorInfo& processor : topology.processors) {
    if (!processor.gathers) continue;
    for (const std::string& bins :
         {store::groups_prefix(processor.name), store::state_prefix(processor.name, processor.type)}) {
      store.scan(bins, {}, [&](std::string_view, const StoredValue& record) {
        if (record.batch) all.push_back({processor.name, *record.batch});
        return true;
      });
    }
  }
  return all;
}

}  // namespace sluice::admin
