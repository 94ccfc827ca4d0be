#pragma once

// What takes the place of a disabled processor that is invalid, so that the rest of the flow can run.

#include <string>

#include <sluice/flows/sdk/setup.hpp>

namespace sluice::config {

/// The setup for a disabled processor that cannot run as it is written, so that the rest of the flow runs and its
/// queues keep their flowfiles. If someone starts it, it takes none of them, and reports `problem` as an outage. It has
/// no relationships until Setup::relationship() adds them.
Setup placeholder_setup(const std::string& type, const std::string& problem);

}  // namespace sluice::config
