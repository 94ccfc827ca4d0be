#include <algorithm>

#include <sluice/actors/admin/stored_flow.hpp>
#include <sluice/actors/cluster/store_drain.hpp>
#include <sluice/actors/processors/drivers/receipt_ledger.hpp>
#include <sluice/flows/sdk/counters.hpp>
#include <sluice/flows/sdk/stored_bins.hpp>
#include <sluice/storage/store/sink_keys.hpp>

namespace sluice::cluster {
namespace {

using Kind = QueueName::Kind;

constexpr std::size_t bytes_per_commit = mebibytes(4).bytes;
constexpr std::size_t bytes_per_message = 512;

class StoreDrain {
 public:
  StoreDrain(admin::StoreEditor& editor, MemberId drain_target)
      : editor_(editor), flow_(editor.store(), {}, std::set<std::string>()), drain_target_(drain_target) {}

  /// Counts go ahead of the flowfiles that they count, and the cache ahead of those that will ask it.
  void run(store::SharedState* cache) {
    send_descendant_counts();
    if (cache != nullptr) send_cache(*cache);
    send_holds();
    for (auto& [name, queue] : editor_.queues().all()) {
      if (name.kind == Kind::parked) send_bins(queue);
    }
    for (auto& [name, queue] : editor_.queues().all()) {
      if (name.kind != Kind::parked && name.kind != Kind::transit && !may_be_written(queue)) send_queue(queue);
    }
    send_dead_letters();
  }

 private:
  void send(transactions::ClusterMessage message, Batch payload = {}, transactions::QueueState* parking = nullptr) {
    bytes_ += bytes_per_message + payload.memory_bytes();
    if (parking != nullptr) transaction_.unparked.emplace_back(parking, payload);
    transaction_.cluster.outbound.push_back({drain_target_, std::move(message), std::move(payload)});
  }

  bool is_full() const { return bytes_ >= bytes_per_commit; }

  /// Returns false if there was nothing.
  bool commit() {
    if (transaction_.cluster.outbound.empty()) return false;
    editor_.commit(std::exchange(transaction_, {}));
    bytes_ = 0;
    return true;
  }

  transactions::QueueState* parking_of(const std::string& processor) {
    return &editor_.queues().at(Kind::parked, processor);
  }

  void send_descendant_counts() {
    waiting::DescendantTracker& tracker = editor_.wait_coordinator().descendants();
    for (std::string changes; !(changes = tracker.take_splits()).empty(); commit())
      send(transactions::message::Moves{std::move(changes)});
    do {
      for (std::string position; !is_full();) {
        auto taken = tracker.take_ancestor(position);
        if (!taken) break;
        auto& [ancestor, descendants] = *taken;
        send(transactions::message::Ancestor{ancestor.id, std::move(descendants)}, Batch(ancestor.flowfile),
             parking_of(ancestor.descendants.processor));
      }
    } while (commit());
  }

  void send_cache(store::SharedState& state) {
    std::string position;
    do {
      transactions::message::Cache cache;
      state.for_each(std::string(position), [&](std::string_view key, std::string_view bytes) {
        if (is_counter_key(key)) return true;
        bytes_ += key.size() + bytes.size() + bytes_per_message;
        cache.records.emplace(key, bytes);
        position = key;
        return !is_full();
      });
      if (cache.records.empty()) return;
      for (const auto& [key, bytes] : cache.records) state.erase(key);
      transaction_.tables.push_back(state.take_changes());
      send(std::move(cache));
    } while (commit());
  }

  void send_holds() {
    Table& table = editor_.wait_coordinator().exchange()->table();
    for (std::string key; const std::optional<store::HeldBatch> hold = store::HeldBatch::next(table, key);) {
      if (hold->awaits_state()) continue;
      table.erase(key);
      send(transactions::message::Held{key, hold->record().bytes}, *hold->batch, parking_of(hold->processor));
      if (is_full()) commit();
    }
    commit();
  }

  /// The flowfiles of open bins go to the merge on the drain target, which bins them again.
  void send_bins(transactions::QueueState& parking) {
    const std::string& merge = parking.name.name;
    for (const std::string& prefix : flow_.bin_states(merge)) {
      store::StagedTable state(editor_.store(), prefix);
      StoredBins bins(state);
      const auto save = [&] {
        bins.save();
        transaction_.tables.push_back(state.take_changes());
        if (!commit()) transaction_ = {};
      };
      while (const std::optional<Batch> members = bins.take_open_bin()) {
        for (std::size_t first = 0; first < members->size(); first += max_members) {
          send(transactions::message::Flowfiles{{Kind::inbox, merge}, merge}, members->part(first, max_members),
               &parking);
        }
        if (is_full()) save();
      }
      save();
    }
  }

  /// Whether a sink has a receipt that may cover flowfiles of this queue. Another node would write those again.
  bool may_be_written(const transactions::QueueState& queue) const {
    if (queue.name.kind == Kind::outbound || queue.is_stranded()) return false;
    const std::string consumer = flow_.processor_of(queue);
    return std::ranges::any_of(flow_.topology().processors, [&](const store::Topology::ProcessorInfo& info) {
      return info.name == consumer &&
             !processors::ReceiptLedger(editor_.store(), store::receipts_prefix(info.name, info.type)).empty();
    });
  }

  void send_queue(transactions::QueueState& queue) {
    const std::string consumer = flow_.processor_of(queue);
    editor_.for_each_entry(queue, [&](const store::QueueEntry& entry, transactions::Transaction& transaction) {
      // A notice to a merge comes again when its bins have been filled anew.
      Batch rest = admin::StoreEditor::take_unstarted(entry, queue, transaction);
      if (rest.empty()) return;
      // The drain target balances these flowfiles again.
      const QueueName destination{queue.name.kind == Kind::inbox ? Kind::inbox : Kind::outbound, queue.name.name};
      transaction.cluster.transfers.push_back({true, consumer, "to the heir of this node", rest});
      transaction.cluster.outbound.push_back(
          {drain_target_,
           transactions::message::Flowfiles{
               destination, consumer, {}, entry.relationship, entry.retries, entry.faults, entry.due()},
           std::move(rest)});
    });
  }

  void send_dead_letters() {
    do {
      store::Changes erased;
      store::read_dead_letters(editor_.store(), 0, [&](std::uint64_t sequence, const store::DeadLetters& letters) {
        erased[store::dead_letters_key(sequence)];
        send(transactions::message::DrainedDeadLetters{letters}, *letters.batch);
        return !is_full();
      });
      transaction_.tables.push_back({std::move(erased)});
    } while (commit());
  }

  static constexpr std::size_t max_members = 5000;

  admin::StoreEditor& editor_;
  const admin::StoredFlow flow_;
  const MemberId drain_target_;
  transactions::Transaction transaction_;
  std::size_t bytes_ = 0;
};

}  // namespace

void drain_store(admin::StoreEditor& editor, MemberId drain_target, store::SharedState* cache) {
  StoreDrain(editor, drain_target).run(cache);
}

}  // namespace sluice::cluster
