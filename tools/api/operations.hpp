#pragma once

// Each function registers some of the operations that openapi.json describes. The context must outlive them.

#include <sluice/tools/api/call.hpp>
#include <sluice/tools/api/server.hpp>

namespace sluice::api {

void add_flow_operations(Operations& operations, const ApiContext& context);
void add_engine_operations(Operations& operations, const ApiContext& context);
void add_system_operations(Operations& operations, const ApiContext& context);
void add_inspect_operations(Operations& operations, const ApiContext& context);

}  // namespace sluice::api
