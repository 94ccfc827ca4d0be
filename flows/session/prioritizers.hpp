#pragma once

#include <map>
#include <string>
#include <vector>

#include <sluice/flows/model/batch.hpp>
#include <sluice/flows/session/flow.hpp>

namespace sluice::session {

/// Without those that change nothing: `fifo`, which is how the last ties go anyway, and all after it.
std::vector<Prioritizer> effective_prioritizers(const std::vector<Prioritizer>& prioritizers);

/// Sorts flowfiles under keys whose byte order is the order of service. No key is the start of another.
std::map<std::string, Batch> sort_by(const std::vector<Prioritizer>& prioritizers, const Batch& batch);

}  // namespace sluice::session
