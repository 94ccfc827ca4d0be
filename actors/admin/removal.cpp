#include <algorithm>

#include <sluice/actors/admin/removal.hpp>
#include <sluice/actors/admin/table_view.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/sdk/stored_bins.hpp>
#include <sluice/flows/waiting/signals/waiter_pages.hpp>

namespace sluice::admin {
namespace {

constexpr std::size_t max_entry_flowfiles = 5000;

}  // namespace

RepairResult Removal::run() {
  if (from_.name.kind == QueueName::Kind::transit) {
    throw Error(
        "another node may have these already. If it is lost for good, `sluice cluster forget` brings them back");
  }
  if (from_.name.kind != QueueName::Kind::parked) {
    editor_.for_each_entry(from_, [&](const store::QueueEntry& entry, transactions::Transaction& transaction) {
      take_from(entry, transaction);
    });
    return repaired_;
  }
  for (const std::string& prefix : flow_.bin_states(from_.name.name)) take_bins(prefix);
  take_waiters();
  take_holds();
  take_ancestors();
  return repaired_;
}

void Removal::dispose(const Batch& batch, transactions::Transaction& transaction) {
  if (batch.empty()) return;
  repaired_.load += batch.load();
  if (to_ != nullptr) return transaction.deliver(*to_, batch);
  transaction.drops.push_back({transactions::Drop::Kind::purged, flow_.processor_of(from_), "purged", batch});
}

void Removal::take_from(const store::QueueEntry& entry, transactions::Transaction& transaction) {
  if (entry.notice || selection_.is_exhausted()) return;
  const Batch all = entry.rest();
  auto [picked, rest] = selection_.divide(all);
  if (picked.empty()) return;

  const FlowFile first = all.groups().front()[0];
  const bool takes_first = picked.groups().front()[0].uuid() == first.uuid();
  transactions::InputProgress& progress =
      transaction.progress.emplace_back(transactions::InputProgress::all_of(from_, entry));
  progress.taken = picked;
  progress.credit = picked.load();
  progress.is_forwarded = false;
  if (!rest.empty()) {
    // The rest is stored under the same key, since a new entry would go to the back of the queue.
    progress.cursor = store::Cursor{0, takes_first ? "" : entry.cursor.position};
    store::QueueEntry kept = entry;
    kept.batch = std::make_shared<Batch>(std::move(rest));
    transaction.tables.emplace_back().changes[from_.records.entry_key(entry.key)] =
        store::QueueRecords::entry_record(kept);
  }

  if (takes_first && !entry.cursor.position.empty()) {
    // Only the processor that began a job can go on with it.
    if (to_ != nullptr && flow_.processor_of(*to_) == flow_.processor_of(from_)) {
      transaction.deliver(*to_, picked.part(0, 1), {.cursor = {0, entry.cursor.position}});
      repaired_.load += {1, first.size()};
      picked = picked.part(1, picked.size());
    } else {
      transaction.finished_parents.push_back(first.uuid());
      repaired_.restarted += to_ != nullptr ? 1 : 0;
    }
  }
  dispose(picked, transaction);
}

bool Removal::unpark(const Siblings& flowfiles) {
  unparked_.append(flowfiles);
  // Many small groups may share their traits, and with them thousands of cells.
  unparked_bytes_ += unparked_traits_.insert(flowfiles.traits.get()).second
                         ? Batch(flowfiles).memory_bytes()
                         : sizeof(Siblings) + flowfiles.count * sizeof(Row);
  return unparked_bytes_ >= bytes_per_commit || unparked_.size() >= max_entry_flowfiles;
}

void Removal::commit_unparked(store::StagedChanges changes) {
  if (unparked_.empty() && changes.changes.empty()) return;
  transactions::Transaction transaction;
  transaction.tables.push_back(std::move(changes));
  transaction.cluster.inbound = std::exchange(withdrawals_, {});
  transaction.unparked.emplace_back(&from_, unparked_);
  dispose(std::exchange(unparked_, {}), transaction);
  unparked_traits_.clear();
  unparked_bytes_ = 0;
  editor_.commit(std::move(transaction));
}

void Removal::take_waiters() {
  const TableView signals(flow_.store(), store::signals_prefix);
  for (waiting::WaiterScanner waiters(signals); from_.count > unparked_.size() && !selection_.is_exhausted();) {
    const std::optional<waiting::ParkedWaiter> parked = waiters.next();
    if (!parked) break;
    if (parked->processor != from_.name.name || parked->ticket) continue;
    const auto [picked, rest] = selection_.divide(parked->flowfiles);
    if (picked.count == 0) continue;
    editor_.wait_coordinator().signals().withdraw(*parked, rest, flow_.now());
    if (unpark(picked)) commit_unparked();
  }
  commit_unparked();
}

void Removal::take_holds() {
  signals::SignalRouter* exchange = editor_.wait_coordinator().exchange();
  if (exchange == nullptr) return;
  for (std::string key; std::optional<store::HeldBatch> hold = store::HeldBatch::next(exchange->table(), key);) {
    if (hold->processor != from_.name.name) continue;
    auto [picked, rest] = selection_.divide(*hold->batch);
    if (picked.empty()) continue;
    if (hold->signal) withdrawals_.push_back(exchange->withdrawal(key, picked));
    hold->batch = std::make_shared<Batch>(std::move(rest));
    hold->batch->empty() ? exchange->table().erase(key) : exchange->table().put(key, hold->record());
    bool is_full = false;
    for (const Siblings& group : picked.groups()) is_full = unpark(group);
    if (is_full) commit_unparked();
  }
  commit_unparked();
}

void Removal::take_ancestors() {
  store::StagedTable tracker(flow_.store(), store::descendants_prefix);
  // When flowfiles end here, the editor updates the outer waits that count them. So the same commit must not also end
  // one of those waits.
  std::set<Uuid> ended;
  std::set<Uuid> around;
  const auto commit = [&] {
    commit_unparked(tracker.take_changes());
    ended.clear();
    around.clear();
  };
  const std::vector<Uuid> none;
  for (std::string position; from_.count > unparked_.size() && !selection_.is_exhausted();) {
    const std::string before = position;
    const std::optional<waiting::Ancestor> ancestor = waiting::DescendantTracker::next(tracker, position);
    if (!ancestor) break;
    if (ancestor->descendants.processor != from_.name.name) continue;

    const std::vector<Uuid>& outer =
        ancestor->flowfile.traits->awaited_by ? *ancestor->flowfile.traits->awaited_by : none;
    if (around.contains(ancestor->id) ||
        std::ranges::any_of(outer, [&](const Uuid& id) { return ended.contains(id); })) {
      commit();
      position = before;  // the commit may have released it
      continue;
    }
    if (selection_.divide(ancestor->flowfile).picked.count == 0) continue;
    waiting::DescendantTracker::withdraw(tracker, ancestor->id, ancestor->descendants.deadline);
    ended.insert(ancestor->id);
    around.insert(outer.begin(), outer.end());
    if (unpark(ancestor->flowfile)) commit();
  }
  commit();
}

void Removal::take_bins(const std::string& prefix) {
  store::StagedTable state(flow_.store(), prefix);
  StoredBins bins(state);
  if (bins.empty()) return;
  if (!selection_.picks_all()) {
    throw Error("bins are emptied whole. To pick among their flowfiles, first move them all to {}, and pick there",
                quote(label({QueueName::Kind::inbox, from_.name.name})));
  }
  const auto commit = [&] {
    bins.save();
    commit_unparked(state.take_changes());
  };
  bins.take_all([&](const Siblings& flowfiles) {
    if (unpark(flowfiles)) commit();
  });
  commit();
}

}  // namespace sluice::admin
