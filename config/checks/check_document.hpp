#pragma once

// Turns a flow file's JSON into a Flow. It flattens the groups, reads the services and processors, joins them by their
// connections, and then runs the checks that need the whole flow.

#include <string>

#include <sluice/config/checks/checked_flow.hpp>
#include <sluice/config/flow/load_options.hpp>
#include <sluice/config/json/json.hpp>
#include <sluice/flows/base/spelling.hpp>

namespace sluice::checks {

/// `document` is in Sluice's own format, and `file` is for the messages. LoadOptions::settings_file is left to the
/// caller. See check_triggered_flow() for `triggered`.
CheckedFlow check_document(const Json& document, const std::string& file, const LoadOptions& options,
                           const Names& triggered = {});

}  // namespace sluice::checks
