#pragma once

// The order in which a queue with prioritizers hands out its flowfiles.

#include <map>
#include <string>
#include <vector>

#include <sluice/flows/model/batch.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::session {

/// The list without `fifo` and all after it, which change nothing: the last ties go by arrival anyway.
std::vector<Prioritizer> effective_prioritizers(const std::vector<Prioritizer>& prioritizers);

/// Sorts flowfiles under keys whose byte order is the order in which the queue hands them out. No key is the start of
/// another.
std::map<std::string, Batch> sort_by(const std::vector<Prioritizer>& prioritizers, const Batch& batch);

}  // namespace sluice::session
