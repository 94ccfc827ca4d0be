#pragma once

// Reads a connection's back pressure thresholds, prioritizers, expiration and load balancing.

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::config {

/// Reads all of a connection but its ends and relationships.
void read_queue_settings(ConfigReader& reader, const Json& json, Connection& connection);

/// Removes the back pressure thresholds before the outputs of each group whose outbound policy is `batch`. Such a group
/// releases its flowfiles together, so it must be able to queue all of them.
void remove_limits_before_batch_outputs(Flow& flow);

}  // namespace sluice::config
