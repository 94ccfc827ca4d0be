#pragma once

// Joins a flow's processors by their connections, and checks that every relationship is connected or terminated.

#include <string>
#include <vector>

#include <sluice/config/flow/node_draft.hpp>

namespace sluice::checks {

/// Reads the connections, decides where the flowfiles of every relationship go, and moves the nodes into `flow`, which
/// is complete only if the reader has seen no error. Returns CheckedFlow::loose_ends.
std::vector<std::string> read_connections(config::ConfigReader& reader, const config::FlattenedFlow& flattened,
                                          std::vector<config::NodeDraft> drafts, bool allow_loose_ends, Flow& flow);

}  // namespace sluice::checks
