#include <sluice/actors/commit/commit_group.hpp>
#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/encoding.hpp>
#include <sluice/storage/provenance/event_log.hpp>
#include <sluice/storage/store/cluster_records.hpp>

namespace sluice::commit {
namespace {

/// LMDB holds each page that a commit changes in memory, and about half of a table's keys are scattered, a page each.
constexpr std::size_t dirty_bytes_per_scattered_key = 2048;

/// Keys that rise with time differ from the one before only at their end, and so share its page. Hashed keys do not.
bool is_next_to(std::string_view key, std::string_view before) {
  constexpr std::size_t varying_bytes = 2;
  return key.size() == before.size() && key.size() > varying_bytes &&
         key.starts_with(before.substr(0, key.size() - varying_bytes));
}

/// Without its batch.
std::size_t memory_of(const store::Changes::value_type& change) {
  constexpr std::size_t map_node_bytes = 192;
  return map_node_bytes + change.first.size() + (change.second ? change.second->bytes.size() : 0);
}

}  // namespace

void CommitGroup::count(const store::Changes::value_type& change) {
  memory_bytes_ += memory_of(change);
  if (change.second && change.second->batch) batches_.add(*change.second->batch);
}

void CommitGroup::discount(const store::Changes::value_type& change) {
  memory_bytes_ -= memory_of(change);
  if (change.second && change.second->batch) batches_.remove(*change.second->batch);
}

void CommitGroup::change(std::string key, std::optional<StoredValue> value) {
  const auto [found, is_new] = changes_.try_emplace(std::move(key));
  if (!is_new) discount(*found);
  found->second = std::move(value);
  count(*found);
}

/// Moves the map's nodes, so it allocates nothing. Where no key of ours lies between two of theirs, it needs no search.
void CommitGroup::merge(store::Changes& changes) {
  for (auto hint = changes_.end(); !changes.empty(); ++hint) {
    auto node = changes.extract(changes.begin());
    const std::size_t keys_before = changes_.size();
    hint = changes_.insert(hint, std::move(node));
    if (changes_.size() == keys_before) {
      discount(*hint);
      hint->second = std::move(node.mapped());  // NOLINT(bugprone-use-after-move): a node that is refused stays whole
    } else if (hint == changes_.begin() || !is_next_to(hint->first, std::prev(hint)->first)) {
      memory_bytes_ += dirty_bytes_per_scattered_key;
    }
    count(*hint);
  }
}

void CommitGroup::adjust(transactions::QueueState& queue, const Load& load, int sign) {
  touched_queues_.insert(&queue);
  Load total = queue.load();
  sign > 0 ? total += load : total -= load;
  queue.count = total.count;
  queue.bytes = total.bytes;
  if (total.count > queue.peak_count) queue.peak_count = total.count;
}

void CommitGroup::apply(const transactions::InputProgress& progress) {
  if (progress.is_direct) return;
  const store::QueueRecords& records = progress.queue->records;
  const Load taken = progress.taken.load();
  const std::uint64_t entry_sequence = store::QueueEntry{progress.key}.sequence();
  SLUICE_ASSERT(entry_sequence <= last_sequence_);      // a transaction comes after the one that delivered its input
  SLUICE_ASSERT(progress.credit.count <= taken.count);  // a producer gets room back only for flowfiles that have left
  // The depth was read from the disk, where it may be wrong, so nothing is asserted of it. `sluice check` reports that.
  adjust(*progress.queue, taken, -1);
  if (progress.cursor && *progress.cursor != store::Cursor{}) {
    return change(records.cursor_key(progress.key), store::QueueRecords::cursor_record(*progress.cursor));
  }

  const bool was_never_written = entry_sequence >= first_sequence_;
  const auto erase = [&](std::string key) {
    if (!was_never_written) return change(std::move(key), std::nullopt);
    const auto found = changes_.find(key);
    SLUICE_ASSERT(found != changes_.end());  // an entry is finished only once
    discount(*found);
    changes_.erase(found);
  };
  if (!progress.cursor) erase(records.entry_key(progress.key));
  if (progress.had_cursor) erase(records.cursor_key(progress.key));
}

void CommitGroup::add(transactions::Transaction& transaction) {
  SLUICE_ASSERT(!is_sealed_);
  for (const transactions::InputProgress& progress : transaction.progress) apply(progress);
  for (transactions::Delivery& delivery : transaction.deliveries) {
    if (delivery.is_direct) continue;
    store::QueueEntry& entry = delivery.entry;
    const store::QueueRecords& records = delivery.queue->records;
    entry.key = Encoder(entry.key).ordered(++last_sequence_).take();
    adjust(*delivery.queue, entry.batch->load(), 1);
    change(records.entry_key(entry.key), store::QueueRecords::entry_record(entry));
    if (entry.cursor != store::Cursor{})
      change(records.cursor_key(entry.key), store::QueueRecords::cursor_record(entry.cursor));
  }
  for (const auto* all : {&transaction.dead_letters, &transaction.cluster.inherited_dead_letters}) {
    for (const store::DeadLetters& letters : *all)
      change(store::dead_letters_key(++last_sequence_), store::dead_letters_record(letters));
  }
  for (transactions::OutboundMessage& outbound : transaction.cluster.outbound) {
    StoredValue value{transactions::encode_cluster_message(outbound.message)};
    if (!outbound.payload.empty()) {
      SLUICE_ASSERT(transaction.cluster.transit != nullptr);
      adjust(*transaction.cluster.transit, outbound.payload.load(), 1);
      value.batch = std::make_shared<Batch>(std::move(outbound.payload));
    }
    change(store::outbox_key(outbound.to, ++last_sequence_), std::move(value));
    ++outbound_counts_[outbound.to];
  }
  if (transaction.cluster.confirmed.count > 0) adjust(*transaction.cluster.transit, transaction.cluster.confirmed, -1);
  for (const transactions::DeadLetterRemoval& removal : transaction.dead_letter_removals) {
    store::DeadLetters rest = removal.taken;
    rest.batch = removal.rest;
    change(store::dead_letters_key(removal.sequence),
           rest.batch ? std::optional(store::dead_letters_record(rest)) : std::nullopt);
  }
  for (const auto& [queue, batch] : transaction.parked) adjust(*queue, batch.load(), 1);
  for (const auto& [queue, batch] : transaction.unparked) adjust(*queue, batch.load(), -1);
  for (store::StagedChanges& staged : transaction.tables) {
    merge(staged.changes);
    if (staged.committed) committed_flags_.push_back(std::move(staged.committed));
  }
  ++last_sequence_;  // the transaction's own number, by which others can tell when it is synced
}

void CommitGroup::seal() {
  SLUICE_ASSERT(!is_sealed_);
  is_sealed_ = true;
  for (const transactions::QueueState* queue : touched_queues_)
    store::write_total(changes_, queue->name, {queue->load(), queue->ordering});
  store::write_last_sequence(changes_, last_sequence_);
}

void CommitGroup::encode() {
  SLUICE_ASSERT(is_sealed_);
  prepared_.add(changes_);
  changes_.clear();
  batches_ = {};
}

void CommitGroup::commit(provenance::EventLog& log) {
  encode();
  log.commit(prepared_);
  prepared_ = {};
  for (const auto& flag : committed_flags_) *flag = true;
}

}  // namespace sluice::commit
