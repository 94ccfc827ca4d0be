#pragma once

// Loads the flow of a test that triggers sources.

#include <string>

#include <sluice/config/load/flow_file.hpp>
#include <sluice/flows/base/spelling.hpp>

namespace sluice::config {

/// Like check_flow(). With LoadOptions::allow_loose_ends each processor counts as having input, but here those in
/// `triggered` have it only if a connection leads to them. So a type that is a source unless it is given input is one.
CheckedFlow check_triggered_flow(const Json& document, const std::string& file, const LoadOptions& options,
                                 const Names& triggered);

/// The same for check_flow_file().
CheckedFlow check_triggered_flow_file(const std::string& path, const LoadOptions& options, const Names& triggered);

}  // namespace sluice::config
