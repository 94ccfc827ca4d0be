#pragma once

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::config {

/// Reads all of a connection but its ends and relationships.
void read_queue_settings(ConfigReader& reader, const Json& json, Connection& connection);

/// A group that releases its flowfiles together must be able to queue them all before its outputs.
void remove_limits_before_batch_outputs(Flow& flow);

}  // namespace sluice::config
