#include <sluice/actors/commit/flowfile_trackers.hpp>
#include <sluice/flows/sdk/flowfile_tracker.hpp>

namespace sluice::commit {
namespace {

using Change = FlowFileTracker::Change;

FlowFileTracker::Changes changes_in(const transactions::Transaction& transaction, AttributeKey attribute) {
  FlowFileTracker::Changes changes;
  const auto add = [&](const Batch& batch, const Change& each) {
    for (const Siblings& group : batch.groups()) {
      for (std::size_t index = 0, count = 0; index < group.count; index += count) {
        const FlowFile flowfile = group[index];
        const AttributeValue value = flowfile.get(attribute);
        count = value.is_own ? 1 : group.count - index;
        if (!value) continue;
        Change& change = changes[value.text()];
        change.gained += each.gained * static_cast<std::int64_t>(count);
        change.has_ended = change.has_ended || each.has_ended;
        change.has_left = change.has_left || each.has_left;
      }
    }
  };
  for (const transactions::InputProgress& progress : transaction.progress) add(progress.taken, {.gained = -1});
  for (const auto& [queue, batch] : transaction.unparked) add(batch, {.gained = -1});
  for (const transactions::Delivery& delivery : transaction.deliveries) add(*delivery.entry.batch, {.gained = 1});
  for (const auto& [queue, batch] : transaction.parked) add(batch, {.gained = 1});
  for (const transactions::Drop& drop : transaction.drops) add(drop.batch, {.has_ended = true});
  for (const store::DeadLetters& letters : transaction.dead_letters) add(*letters.batch, {.has_ended = true});
  for (const transactions::OutboundMessage& outbound : transaction.cluster.outbound)
    add(outbound.payload, {.has_left = true});
  return changes;
}

}  // namespace

FlowFileTrackers::FlowFileTrackers(const Flow& flow) {
  for (const auto& [name, service] : flow.services) {
    if (auto tracker = std::dynamic_pointer_cast<FlowFileTracker>(service.instance)) {
      trackers_.push_back(std::move(tracker));
    }
  }
}

void FlowFileTrackers::track(const transactions::Transaction& transaction) const {
  for (const auto& tracker : trackers_) {
    if (tracker->is_tracking()) tracker->track(changes_in(transaction, tracker->tracked_attribute()));
  }
}

}  // namespace sluice::commit
