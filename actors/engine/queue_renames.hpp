#pragma once

// Finds the connections that a reload has only renamed, so that their flowfiles can follow. A generated name changes
// when another connection between the same two processors is added or removed.

#include <map>
#include <string>

#include <sluice/flows/session/flow.hpp>

namespace sluice::engine {

using QueueRenames = std::map<std::string, std::string>;  ///< from the old name to the new

/// For each connection of `before` whose name `after` lacks: the new connection with the same ends and relationships,
/// if there is one.
QueueRenames renamed_queues(const Flow& before, const Flow& after);

}  // namespace sluice::engine
