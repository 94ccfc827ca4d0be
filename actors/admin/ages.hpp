#pragma once

#include <map>
#include <optional>
#include <string>

#include <sluice/actors/admin/status.hpp>

namespace sluice::inspection {

/// When the oldest flowfile of a queue entered the flow. It reads only the front, which is a few megabytes of records
/// if the queue has prioritizers.
std::optional<TimePoint> first_entered(const StoredFlow& flow, const Place& queue);

/// By processor, since when the longest of the status's waiters, ancestors and bins has been held.
std::map<std::string, TimePoint> first_parked(const Status& status);

}  // namespace sluice::inspection
