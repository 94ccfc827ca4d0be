#include <sluice/actors/admin/stored_flow.hpp>
#include <sluice/actors/cluster/store_drain.hpp>
#include <sluice/flows/sdk/counters.hpp>
#include <sluice/flows/sdk/stored_bins.hpp>

namespace sluice::cluster {
namespace {

using Kind = QueueName::Kind;

constexpr std::size_t bytes_per_commit = mebibytes(4).bytes;
constexpr std::size_t bytes_per_note = 512;

class Evacuation {
 public:
  Evacuation(admin::StoreEditor& editor, MemberId heir)
      : editor_(editor), flow_(editor.store(), {}, std::set<std::string>()), heir_(heir) {}

  /// Counts go ahead of the flowfiles that they count, and the cache ahead of those that will ask it.
  void run(bool has_cache) {
    send_census();
    if (has_cache) send_cache();
    send_holds();
    for (auto& [name, place] : editor_.queues().all()) {
      if (name.kind == Kind::parked) send_bins(place);
    }
    for (auto& [name, place] : editor_.queues().all()) {
      if (name.kind != Kind::parked && name.kind != Kind::transit) send_queue(place);
    }
    send_dead_letters();
  }

 private:
  void ship(transactions::ClusterMessage note, Batch cargo = {}, transactions::QueueState* parking = nullptr) {
    bytes_ += bytes_per_note + cargo.memory_bytes();
    if (parking != nullptr) transaction_.unparked.emplace_back(parking, cargo);
    transaction_.cluster.outbound.push_back({heir_, std::move(note), std::move(cargo)});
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

  void send_census() {
    waiting::DescendantTracker& census = editor_.wait_coordinator().descendants();
    for (std::string tally; !(tally = census.take_splits()).empty(); commit())
      ship(transactions::note::Moves{std::move(tally)});
    do {
      for (std::string position; !is_full();) {
        auto taken = census.take_ancestor(position);
        if (!taken) break;
        auto& [ancestor, descendants] = *taken;
        ship(transactions::note::Ancestor{ancestor.id, std::move(descendants)}, Batch(ancestor.flowfile),
             parking_of(ancestor.descendants.processor));
      }
    } while (commit());
  }

  void send_cache() {
    do {
      transactions::note::Cache cache;
      store::Changes erased;
      editor_.store().scan(store::shared_state_prefix, {}, [&](std::string_view key, StoredValue record) {
        const std::string_view own_key = key.substr(std::string_view(store::shared_state_prefix).size());
        if (is_counter_key(own_key)) return true;
        bytes_ += key.size() + record.bytes.size() + bytes_per_note;
        cache.records.emplace(own_key, std::move(record.bytes));
        erased.emplace(key, std::nullopt);
        return !is_full();
      });
      if (erased.empty()) return;
      transaction_.tables.push_back({std::move(erased)});
      ship(std::move(cache));
    } while (commit());
  }

  void send_holds() {
    Table& table = editor_.wait_coordinator().exchange()->table();
    for (std::string key; const std::optional<store::HeldBatch> hold = store::HeldBatch::next(table, key);) {
      if (hold->awaits_state()) continue;
      table.erase(key);
      ship(transactions::note::Held{key, hold->record().bytes}, *hold->batch, parking_of(hold->processor));
      if (is_full()) commit();
    }
    commit();
  }

  /// The members of open bins are gathered anew.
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
          ship(transactions::note::Flowfiles{{Kind::inbox, merge}, merge}, members->part(first, max_members), &parking);
        }
        if (is_full()) save();
      }
      save();
    }
  }

  void send_queue(transactions::QueueState& queue) {
    const std::string consumer = flow_.processor_of(queue);
    editor_.for_each_entry(queue, [&](const store::QueueEntry& parcel, transactions::Transaction& transaction) {
      // A notice to a merge comes again when its bins have been filled anew.
      Batch rest = admin::StoreEditor::take_unstarted(parcel, queue, transaction);
      if (rest.empty()) return;
      // The heir shares out again what was balanced.
      const QueueName place{queue.name.kind == Kind::inbox ? Kind::inbox : Kind::outbound, queue.name.name};
      transaction.cluster.transfers.push_back({true, consumer, "to the heir of this node", rest});
      transaction.cluster.outbound.push_back(
          {heir_,
           transactions::note::Flowfiles{
               place, consumer, {}, parcel.relationship, parcel.retries, parcel.faults, parcel.due()},
           std::move(rest)});
    });
  }

  void send_dead_letters() {
    do {
      store::Changes erased;
      store::read_dead_letters(editor_.store(), 0, [&](std::uint64_t sequence, const store::DeadLetters& letters) {
        erased[store::dead_letters_key(sequence)];
        ship(transactions::note::DrainedDeadLetters{letters}, *letters.batch);
        return !is_full();
      });
      transaction_.tables.push_back({std::move(erased)});
    } while (commit());
  }

  static constexpr std::size_t max_members = 5000;

  admin::StoreEditor& editor_;
  const admin::StoredFlow flow_;
  const MemberId heir_;
  transactions::Transaction transaction_;
  std::size_t bytes_ = 0;
};

}  // namespace

void drain_store(admin::StoreEditor& editor, MemberId heir, bool has_cache) { Evacuation(editor, heir).run(has_cache); }

}  // namespace sluice::cluster
