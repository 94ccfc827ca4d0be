#pragma once

// Reads the `settings` of a flow file or of a `--settings` file: threads, memory, disk, provenance and cluster.

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::config {

/// Changes those of `settings` that the object names, and leaves the rest.
void read_settings(ConfigReader& reader, const Json& json, Settings& settings);

}  // namespace sluice::config
