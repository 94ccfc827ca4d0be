#pragma once

#include <map>
#include <string>

#include <sluice/flows/session/flow.hpp>

namespace sluice::engine {

using QueueRenames = std::map<std::string, std::string>;

/// For each connection of `before` whose name `after` lacks: the one there with the same ends and relationships, if
/// any. A name changes when another connection between the same two processors comes or goes.
QueueRenames renamed_queues(const Flow& before, const Flow& after);

}  // namespace sluice::engine
