#pragma once

// How long flowfiles have been queued or parked, for the metrics.

#include <map>
#include <optional>
#include <string>

#include <sluice/actors/admin/status.hpp>

namespace sluice::admin {

/// When the oldest flowfile of a queue entered the flow. It reads only the front, which is a few megabytes of records
/// if the queue has prioritizers.
std::optional<TimePoint> oldest_entry_time(const StoredFlow& flow, const transactions::QueueState& queue);

/// For each processor, when the oldest of the waiters, ancestors and bins in `status` was parked.
std::map<std::string, TimePoint> oldest_parked_times(const Status& status);

}  // namespace sluice::admin
