#pragma once

// Converts a NiFi processor's run schedule, concurrent tasks, penalty and retries to the keys of a flow file.

#include <sluice/config/nifi/export.hpp>
#include <sluice/flows/base/units.hpp>

namespace sluice::nifi {

/// Adds the duration under `key`, unless it is empty or the same as `standard`.
void add_duration(Json& json, std::string_view key, const std::string& text, Duration standard);

/// Adds the number under `key`, unless it is empty or the same as `standard`.
void add_count(Json& json, std::string_view key, const std::string& text, std::int64_t standard);

/// Adds when and how a processor runs. `period` is as the flow file must have it.
void add_schedule(Json& json, const Component& processor, const std::string& period, Duration default_every);

/// Adds the processor's `retry`.
void add_retry(Json& json, const Component& processor, Json relationships);

}  // namespace sluice::nifi
