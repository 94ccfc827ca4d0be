#pragma once

#include <string>
#include <vector>

#include <sluice/config/flow/node_draft.hpp>

namespace sluice {

/// Reads the connections, decides the fate of every relationship, and moves the nodes into `flow`, which is whole only
/// if the reader has seen no error. Returns CheckedFlow::loose_ends.
std::vector<std::string> read_connections(ConfigReader& reader, const FlattenedFlow& outline,
                                          std::vector<NodeDraft> drafts, bool allow_loose_ends, Flow& flow);

}  // namespace sluice
