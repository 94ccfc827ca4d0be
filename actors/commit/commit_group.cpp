#include <sluice/actors/commit/commit_group.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/storage/provenance/event_log.hpp>
#include <sluice/storage/store/cluster_records.hpp>

namespace sluice::commit {
namespace {

/// LMDB holds each page that a commit changes in memory, and about half of a table's keys are scattered, a page each.
constexpr std::size_t dirty_bytes_per_table_key = 2048;

std::size_t memory_of(const std::string& key, const std::optional<StoredValue>& record) {
  constexpr std::size_t map_node_bytes = 192;
  if (!record) return map_node_bytes + key.size();
  return map_node_bytes + key.size() + record->bytes.size() + (record->batch ? record->batch->memory_bytes() : 0);
}

}  // namespace

void CommitGroup::change(std::string key, std::optional<StoredValue> record) {
  const auto [entry, is_new] = changes_.try_emplace(std::move(key));
  if (!is_new) memory_bytes_ -= memory_of(entry->first, entry->second);
  entry->second = std::move(record);
  memory_bytes_ += memory_of(entry->first, entry->second);
}

void CommitGroup::adjust(transactions::QueueState& place, const Load& load, int sign) {
  places_.insert(&place);
  Load total = place.load();
  sign > 0 ? total += load : total -= load;
  place.count = total.count;
  place.bytes = total.bytes;
  if (total.count > place.peak_count) place.peak_count = total.count;
}

void CommitGroup::apply(const transactions::InputProgress& progress) {
  const store::QueueRecords& records = progress.queue->records;
  adjust(*progress.queue, progress.taken.load(), -1);
  if (progress.cursor && *progress.cursor != store::Cursor{}) {
    return change(records.cursor_key(progress.key), store::QueueRecords::cursor_record(*progress.cursor));
  }

  const bool was_never_written = store::QueueEntry{progress.key}.sequence() >= first_sequence_;
  const auto erase = [&](std::string key) {
    if (!was_never_written) return change(std::move(key), std::nullopt);
    const auto entry = changes_.find(key);
    memory_bytes_ -= memory_of(entry->first, entry->second);
    changes_.erase(entry);
  };
  if (!progress.cursor) erase(records.entry_key(progress.key));
  if (progress.had_cursor) erase(records.cursor_key(progress.key));
}

void CommitGroup::add(transactions::Transaction& transaction) {
  for (const transactions::InputProgress& progress : transaction.progress) apply(progress);
  for (transactions::Delivery& delivery : transaction.deliveries) {
    store::QueueEntry& parcel = delivery.entry;
    const store::QueueRecords& records = delivery.queue->records;
    parcel.key = Encoder(parcel.key).ordered(++last_sequence_).take();
    adjust(*delivery.queue, parcel.batch->load(), 1);
    change(records.entry_key(parcel.key), store::QueueRecords::entry_record(parcel));
    if (parcel.cursor != store::Cursor{})
      change(records.cursor_key(parcel.key), store::QueueRecords::cursor_record(parcel.cursor));
  }
  for (const auto* all : {&transaction.dead_letters, &transaction.cluster.inherited_dead_letters}) {
    for (const store::DeadLetters& letters : *all)
      change(store::dead_letters_key(++last_sequence_), store::dead_letters_record(letters));
  }
  for (transactions::OutboundMessage& shipment : transaction.cluster.outbound) {
    StoredValue record{transactions::encode_cluster_message(shipment.message)};
    if (!shipment.payload.empty()) {
      adjust(*transaction.cluster.transit, shipment.payload.load(), 1);
      record.batch = std::make_shared<Batch>(std::move(shipment.payload));
    }
    change(store::outbox_key(shipment.to, ++last_sequence_), std::move(record));
    ++shipments_[shipment.to];
  }
  if (transaction.cluster.confirmed.count > 0) adjust(*transaction.cluster.transit, transaction.cluster.confirmed, -1);
  for (const transactions::DeadLetterRemoval& exhumation : transaction.dead_letter_removals) {
    store::DeadLetters rest = exhumation.taken;
    rest.batch = exhumation.rest;
    change(store::dead_letters_key(exhumation.sequence),
           rest.batch ? std::optional(store::dead_letters_record(rest)) : std::nullopt);
  }
  for (const auto& [place, batch] : transaction.parked) adjust(*place, batch.load(), 1);
  for (const auto& [place, batch] : transaction.unparked) adjust(*place, batch.load(), -1);
  for (store::StagedChanges& staged : transaction.tables) {
    const std::size_t keys_before = changes_.size();
    for (auto& [key, record] : staged.changes) change(key, std::move(record));
    memory_bytes_ += (changes_.size() - keys_before) * dirty_bytes_per_table_key;
    if (staged.committed) flags_.push_back(std::move(staged.committed));
  }
  ++last_sequence_;  // the transaction's own, by which others can tell when it is committed
}

void CommitGroup::seal() {
  for (const transactions::QueueState* place : places_)
    store::write_total(changes_, place->name, {place->load(), place->ordering});
  store::write_last_sequence(changes_, last_sequence_);
}

void CommitGroup::commit(provenance::EventLog& log) {
  log.commit(changes_);
  changes_.clear();
  for (const auto& flag : flags_) *flag = true;
}

}  // namespace sluice::commit
