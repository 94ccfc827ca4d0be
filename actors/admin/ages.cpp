#include <sluice/actors/admin/ages.hpp>

namespace sluice::admin {

std::optional<TimePoint> oldest_entry_time(const StoredFlow& flow, const transactions::QueueState& queue) {
  const std::size_t max_bytes = (queue.prioritizers.empty() ? kibibytes(256) : mebibytes(16)).bytes;
  std::optional<TimePoint> first;
  for (const char lane : {store::QueueEntry::ready_lane, store::QueueEntry::delayed_lane}) {
    std::size_t bytes = 0;
    queue.records.read(flow.store(), std::string(1, lane), {}, [&](const store::QueueEntry& entry) {
      const Batch rest = entry.rest();
      for (const Siblings& group : rest.groups())
        first = std::min(first.value_or(TimePoint::max()), group.traits->entered);
      return (bytes += entry.batch->memory_bytes()) < max_bytes;
    });
  }
  return first;
}

std::map<std::string, TimePoint> oldest_parked_times(const Status& status) {
  std::map<std::string, TimePoint> first;
  const auto note = [&](const std::string& processor, TimePoint time) {
    TimePoint& known = first.try_emplace(processor, time).first->second;
    known = std::min(known, time);
  };
  for (const WaiterState& waiter : status.waiters) note(waiter.parked.processor, waiter.parked.since);
  for (const waiting::Ancestor& ancestor : status.ancestors)
    note(ancestor.descendants.processor, ancestor.flowfile[0].entered());
  for (const BinStatus& bin : status.bins) note(bin.processor, bin.opened);
  return first;
}

}  // namespace sluice::admin
