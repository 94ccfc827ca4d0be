#include <sluice/actors/cluster/primary_state.hpp>
#include <sluice/flows/base/encoding.hpp>

namespace sluice::cluster {

void adopt_cluster_state(admin::StoreEditor& editor, const store::Topology::ProcessorInfo& processor, Term term,
                         StateRecords& state) {
  const std::string prefix = store::state_prefix(processor.name, processor.type);
  // The cluster has this key too, which tells a state that is empty from none.
  const std::string marker = store::primary_term_key(prefix);
  const auto is_its = [&](const StateRecords::value_type& entry) { return entry.first.starts_with(prefix); };
  const std::optional<StoredValue> led = editor.store().get(marker);
  const StoredValue now{Encoder().number(term.number).take()};

  if (!led || led->bytes != now.bytes) {
    transactions::Transaction transaction;
    store::Changes& changes = transaction.tables.emplace_back().changes;
    transactions::message::State first{term, std::nullopt, {{marker, ""}}};
    const bool is_known = state.contains(marker);
    editor.store().scan(prefix, {}, [&](std::string_view key, StoredValue record) {
      if (is_known || led) {
        changes.emplace(key, std::nullopt);
      } else {
        first.changes.emplace(key, std::move(record.bytes));
      }
      return true;
    });
    for (const auto& entry : state) {
      if (is_its(entry)) changes[entry.first] = {entry.second};
    }
    changes[marker] = now;
    if (!is_known) transaction.cluster.outbound.push_back({0, std::move(first)});
    editor.commit(std::move(transaction));
  }
  std::erase_if(state, is_its);
}

void send_input_to_primary(admin::StoreEditor& editor, const store::Topology& topology,
                           const store::Topology::ProcessorInfo& processor) {
  for (const Connection& connection : topology.connections) {
    if (&topology.processors[connection.to] != &processor) continue;
    transactions::QueueState& queue = editor.queues().at(QueueName::Kind::connection, connection.name);
    transactions::QueueState& outbound = editor.queues().at(QueueName::Kind::outbound, connection.name);
    editor.for_each_entry(queue, [&](const store::QueueEntry& entry, transactions::Transaction& transaction) {
      const Batch rest = admin::StoreEditor::take_unstarted(entry, queue, transaction);
      if (!rest.empty()) transaction.relay(outbound, rest, {}, entry.due());
    });
  }
}

}  // namespace sluice::cluster
