#pragma once

// Reads the `settings` of a flow file or of a `--settings` file: threads, memory, disk, provenance, cluster and
// workers.

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::config {

/// Changes those of `settings` that the object names, and leaves the rest.
void read_settings(ConfigReader& reader, const Json& json, Settings& settings);

/// `workers` as a `--settings` file changes it, which the processors must know before that file is read as a whole. So
/// this reports no problems. An empty name stands for no file.
WorkerSettings workers_under(const std::string& settings_file, WorkerSettings workers);

}  // namespace sluice::config
