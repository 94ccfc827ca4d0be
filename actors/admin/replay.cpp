#include <sluice/actors/admin/replay.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/flows/os/environment.hpp>

namespace sluice::admin {

Replayed replay_event(const provenance::Event& event, StoreEditor& editor, const store::Topology& topology,
                      Environment& environment) {
  const std::optional<QueueName>& into = event.header.replay_into;
  if (!into) {
    throw Error("event {} cannot be replayed, because its flowfile was never in a queue: replay its parent's event",
                event.id);
  }
  const auto found = editor.queues().all().find(*into);
  if (found == editor.queues().all().end() || !found->second.processor ||
      topology.processors[*found->second.processor].is_source) {
    throw Error("event {} cannot be replayed: it belongs {}, which the flow no longer has", event.id,
                printable(into->where()));
  }

  FlowFile past = Redactor(topology.secret_attributes).flowfile(event.before.value_or(event.after));
  // The flow must not take a mask for a value.
  std::vector<std::string> omitted = masked_attributes(past);
  for (const std::string& name : omitted) past.remove(name);
  past.set_content(editor.store().restore_content(past.content()));
  // Notify knows a flowfile and its copies by the high half of their seed.
  const std::shared_ptr<Traits> traits =
      reseed(*past.traits(), {past.traits()->seed.high, environment.random_uuid().low});
  traits->entered = environment.now();
  traits->awaited_by = nullptr;  // whatever waited for the first has counted it
  traits->failures = nullptr;
  traits->is_replayed = true;
  const FlowFile copy(traits, past.row());

  transactions::Transaction transaction;
  transaction.outcome.origins.push_back({LineageOrigin::Kind::cloned, traits->seed, past.traits()->seed});
  transaction.deliver(found->second, Batch(Siblings::of(copy)));
  editor.commit(std::move(transaction));
  return {copy.uuid(), *into, std::move(omitted)};
}

}  // namespace sluice::admin
