#pragma once

#include <string>
#include <vector>

#include <sluice/config/flow/node_draft.hpp>

namespace sluice::checks {

/// Reads the connections, decides the fate of every relationship, and moves the nodes into `flow`, which is whole only
/// if the reader has seen no error. Returns CheckedFlow::loose_ends.
std::vector<std::string> read_connections(config::ConfigReader& reader, const config::FlattenedFlow& outline,
                                          std::vector<config::NodeDraft> drafts, bool allow_loose_ends, Flow& flow);

}  // namespace sluice::checks
