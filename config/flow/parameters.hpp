#pragma once

// Reads a flow's parameters: plain values, and those that come from an environment variable or a file.

#include <sluice/config/flow/config_reader.hpp>
#include <sluice/config/flow/load_options.hpp>

namespace sluice::config {

/// Adds an object's parameters to `parameters`. In their values `#{name}` refers to `outer`, unless that is null. One
/// that is in `given` takes its value from there.
void read_parameters(ConfigReader& reader, const Json* declared, const ParameterSet* outer, const ParameterSet& given,
                     const LoadOptions& options, ParameterSet& parameters);

/// Refuses those of `given` that `declared` lacks.
void check_declared(ConfigReader& reader, const Json& at, const Parameters& given, const Parameters& declared);

}  // namespace sluice::config
