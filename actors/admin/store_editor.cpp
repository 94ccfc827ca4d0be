#include <sluice/actors/admin/store_editor.hpp>
#include <sluice/actors/commit/commit_group.hpp>
#include <sluice/actors/provenance/provenance_recorder.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice::admin {
namespace {

constexpr std::size_t bytes_per_commit = mebibytes(4).bytes;

/// The entry keeps its penalty, its retry counts, and the position of a half-finished flowfile.
void requeue(const store::QueueEntry& entry, transactions::QueueState& from, transactions::QueueState& to,
             transactions::Transaction& transaction) {
  transaction.progress.push_back(transactions::InputProgress::all_of(from, entry));
  const std::size_t first_delivery = transaction.deliveries.size();
  store::QueueEntry model{.retries = entry.retries, .faults = entry.faults, .cursor = {0, entry.cursor.position}};
  Batch rest = entry.rest();
  if (!entry.cursor.position.empty()) {
    transaction.deliver(to, rest.part(0, 1), model, entry.due());
    rest = rest.part(1, rest.size());
  }
  model.cursor = {};
  if (!rest.empty()) transaction.deliver(to, rest, model, entry.due());
  for (std::size_t index = first_delivery; index < transaction.deliveries.size(); ++index) {
    transaction.deliveries[index].is_retry = true;
  }
}

}  // namespace

StoreEditor::StoreEditor(store::Store& store, const store::Topology& topology, Environment& environment,
                         spdlog::logger& logger)
    : store_(store),
      topology_(topology),
      environment_(environment),
      logger_(logger),
      queues_(topology, store),
      coordinator_(store, topology, queues_, Settings{}.signal_retention, environment, logger) {}

void StoreEditor::commit(transactions::Transaction transaction) {
  coordinator_.apply(transaction, environment_.now());
  trackers_.track(transaction);
  commit::CommitGroup group(store::read_last_sequence(store_));
  group.add(transaction);
  group.seal();

  provenance::PendingEvents events;
  events.add(transaction, environment_.time_of_day());
  provenance::ProvenanceRecorder recorder(store_, topology_, environment_, logger_);
  recorder.record(events);
  group.commit(recorder.log());
}

void StoreEditor::for_each_entry(
    const transactions::QueueState& queue,
    const std::function<void(const store::QueueEntry&, transactions::Transaction&)>& change) {
  const std::uint64_t last_sequence = store::read_last_sequence(store_);
  for (std::optional<std::string> from = ""; from;) {
    std::vector<store::QueueEntry> entries;
    std::size_t bytes = 0;
    queue.records.read(store_, {}, *std::exchange(from, std::nullopt), [&](store::QueueEntry entry) {
      if (entry.sequence() > last_sequence) return true;
      bytes += entry.batch->memory_bytes();
      if (bytes >= bytes_per_commit) from = store::QueueRecords::after(entry.key);
      entries.push_back(std::move(entry));
      return !from;
    });
    transactions::Transaction transaction;
    for (const store::QueueEntry& entry : entries) change(entry, transaction);
    if (!transaction.progress.empty()) commit(std::move(transaction));
  }
}

Batch StoreEditor::take_unstarted(const store::QueueEntry& entry, transactions::QueueState& queue,
                                  transactions::Transaction& transaction) {
  Batch rest = entry.rest();
  const bool is_started = !entry.cursor.position.empty();
  if (is_started && rest.size() == 1) return {};
  transaction.progress.push_back(transactions::InputProgress::all_of(queue, entry));
  if (!is_started) return rest;
  transaction.relay(queue, rest.part(0, 1),
                    {.retries = entry.retries, .faults = entry.faults, .cursor = {0, entry.cursor.position}},
                    entry.due());
  return rest.part(1, rest.size());
}

void StoreEditor::move_connection(const std::string& old_name, const std::string& new_name) {
  for (const QueueName::Kind kind : {QueueName::Kind::connection, QueueName::Kind::outbound}) {
    transactions::QueueState* from = queues_.find({kind, old_name});
    if (from == nullptr) continue;
    transactions::QueueState& to = queues_.at(kind, new_name);
    for_each_entry(*from, [&](const store::QueueEntry& entry, transactions::Transaction& transaction) {
      requeue(entry, *from, to, transaction);
    });
  }
}

void StoreEditor::reorder_queues() {
  for (auto& named : queues_.all()) {
    transactions::QueueState& queue = named.second;
    if (queue.connection == nullptr || queue.ordering == queue.wanted_ordering()) continue;
    queue.ordering = "mixed";
    for_each_entry(queue, [&](const store::QueueEntry& entry, transactions::Transaction& transaction) {
      if (!entry.due()) requeue(entry, queue, queue, transaction);
    });
    queue.ordering = queue.wanted_ordering();
    store::Changes changes;
    store::write_total(changes, queue.name, {queue.load(), queue.ordering});
    store_.commit(changes);
  }
}

}  // namespace sluice::admin
