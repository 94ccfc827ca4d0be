#include <spdlog/logger.h>

#include <sluice/actors/provenance/provenance_recorder.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::provenance {
namespace {

/// What each traits, layer or split costs besides itself: its allocations, and its entries in the tables that count,
/// mask and encode it. This is most of the memory when each flowfile has its own.
constexpr std::size_t bytes_per_object = 320;

EventLog::Warn warn_to(spdlog::logger& logger) {
  return [&logger](const std::string& message) { logger.warn("{}", printable(message)); };
}

/// Flowfiles with secrets of their own may need different masks in what they share, and then their transition is cut.
void mask_by_row(const Transition& transition, redaction::RedactionPass& masking, std::vector<Transition>& masked) {
  const auto& [before, after] = transition;
  for (std::size_t index = 0; index < after.count; ++index) {
    const std::uint64_t serial = after.rows()[index].serial;
    std::shared_ptr<const Traits> old_traits = before.traits ? masking.traits(before.traits, serial) : nullptr;
    const std::shared_ptr<const Traits>& traits = masking.traits(after.traits, serial);
    if (index == 0 || masked.back().before.traits != old_traits || masked.back().after.traits != traits) {
      masked.push_back({{std::move(old_traits), before.storage, before.first + index, 0},
                        {traits, after.storage, after.first + index, 0}});
    }
    masked.back().before.count = ++masked.back().after.count;
  }
}

void mask(std::vector<Transition>& transitions, redaction::RedactionPass& masking) {
  std::vector<Transition> masked;
  masked.reserve(transitions.size());
  for (Transition& transition : transitions) {
    auto& [before, after] = transition;
    if (masking.depends_on_row(*after.traits) || (before.traits && masking.depends_on_row(*before.traits))) {
      mask_by_row(transition, masking, masked);
      continue;
    }
    if (before.traits) before.traits = masking.traits(before.traits, 0);
    after.traits = masking.traits(after.traits, 0);
    masked.push_back(std::move(transition));
  }
  transitions = std::move(masked);
}

}  // namespace

void PendingEvents::count(const Siblings& siblings) {
  // A group is in about one event, before and after.
  memory_bytes_ += sizeof(Siblings) + sizeof(Transition) / 2;
  const auto is_new = [&](const void* object) { return object != nullptr && counted_.insert(object).second; };
  if (std::exchange(last_rows_, siblings.storage.get()) != siblings.storage.get() && is_new(last_rows_))
    memory_bytes_ += siblings.storage->capacity() * sizeof(Row);
  if (std::exchange(last_traits_, siblings.traits.get()) == siblings.traits.get() || !is_new(last_traits_)) return;
  memory_bytes_ += sizeof(Traits) + bytes_per_object;
  if (const Split* split = siblings.traits->split.get(); is_new(split)) {
    memory_bytes_ += sizeof(Split) + bytes_per_object;
    for (const auto& [name, value] : split->covered)
      memory_bytes_ += 2 * sizeof(AttributeMap::value_type) + name.size() + value.size();
  }
  for (const AttributeLayer* layer = siblings.traits->attributes.get(); is_new(layer); layer = layer->below.get()) {
    memory_bytes_ += sizeof(AttributeLayer) + bytes_per_object + layer->changes.memory_bytes();
    if (is_new(layer->columns.get())) memory_bytes_ += layer->columns->memory_bytes();
  }
}

void PendingEvents::count(const Batch& batch) {
  for (const Siblings& group : batch.groups()) count(group);
}

void PendingEvents::add(transactions::Transaction& transaction, TimePoint time) {
  if (!ProvenanceEventBuilder::has_events(transaction)) return;
  transactions::Transaction& kept =
      entries_.emplace_back(time, transactions::Transaction{.node = transaction.node}).second;
  kept.outcome = std::move(transaction.outcome);
  kept.outcome.after_commit.clear();
  kept.outcome.signal_updates.clear();
  kept.outcome.added_to_state = {};
  kept.outcome.removed_from_state = {};
  for (transactions::InputProgress& progress : transaction.progress)
    kept.progress.push_back({.taken = std::move(progress.taken)});
  kept.deliveries = transaction.deliveries;
  kept.drops = std::move(transaction.drops);
  kept.dead_letters = std::move(transaction.dead_letters);
  kept.dead_letter_removals = std::move(transaction.dead_letter_removals);
  kept.cluster.transfers = std::move(transaction.cluster.transfers);
  kept.cluster.withheld = std::move(transaction.cluster.withheld);
  kept.unparked = std::move(transaction.unparked);

  memory_bytes_ += sizeof(transactions::Transaction);
  for (const transactions::InputProgress& progress : kept.progress) count(progress.taken);
  for (const Batch& batch : kept.outcome.sent) count(batch);
  for (const session::Failure& failure : kept.outcome.failures) count(failure.flowfiles);
  for (const session::Join& join : kept.outcome.joins) count(join.members);
  for (const Arrival& arrival : kept.outcome.arrivals) count(arrival.flowfiles);
  for (const session::DescendantWait& wait : kept.outcome.descendant_waits) count(wait.flowfile);
  for (const transactions::Delivery& delivery : kept.deliveries) count(*delivery.entry.batch);
  for (const transactions::Drop& drop : kept.drops) count(drop.batch);
  for (const store::DeadLetters& letters : kept.dead_letters) count(*letters.batch);
  for (const transactions::DeadLetterRemoval& removal : kept.dead_letter_removals) count(*removal.taken.batch);
  for (const transactions::NodeTransfer& transfer : kept.cluster.transfers) count(transfer.batch);
  for (const Batch& batch : kept.cluster.withheld) count(batch);
  for (const auto& [queue, batch] : kept.unparked) count(batch);
}

ProvenanceRecorder::ProvenanceRecorder(store::Store& store, const store::Topology& topology, const Flow& flow,
                                       Environment& environment, spdlog::logger& logger, session::TroubleList& troubles)
    : builder_(flow.settings.provenance.enabled ? ProvenanceEventBuilder(topology, flow)
                                                : ProvenanceEventBuilder(topology)),
      redactor_(flow.redactor ? *flow.redactor : Redactor()),
      log_(store, environment, &flow.settings, warn_to(logger), &troubles) {}

ProvenanceRecorder::ProvenanceRecorder(store::Store& store, const store::Topology& topology, Environment& environment,
                                       spdlog::logger& logger)
    : builder_(topology), redactor_(topology.secret_attributes), log_(store, environment, nullptr, warn_to(logger)) {}

EncodedBlock ProvenanceRecorder::encode(const PendingEvents& pending) {
  if (!is_enabled_) return {};
  std::vector<EventGroup> groups;
  for (const auto& [time, transaction] : pending.entries_) builder_.build(transaction, time, groups);
  redaction::RedactionPass masking(redactor_, searched_columns_);
  for (EventGroup& group : groups) mask(group.transitions, masking);
  return encoder_.encode(groups);
}

}  // namespace sluice::provenance
