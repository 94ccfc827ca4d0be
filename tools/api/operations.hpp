#pragma once

#include <sluice/tools/api/call.hpp>
#include <sluice/tools/api/server.hpp>

namespace sluice::api {

// Each adds its share of what openapi.json describes. The plant must outlive them.

void add_flow_operations(Operations& operations, const ApiContext& plant);
void add_engine_operations(Operations& operations, const ApiContext& plant);
void add_system_operations(Operations& operations, const ApiContext& plant);
void add_inspect_operations(Operations& operations, const ApiContext& plant);

}  // namespace sluice::api
