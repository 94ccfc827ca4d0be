#pragma once

// All that an application needs to run a flow: load_flow() or FlowBuilder makes it, Engine runs it, and InputPort and
// Handover carry flowfiles in and out. It brings in neither CAF nor spdlog. Failures are thrown as sluice::Error.

#include <sluice/actors/engine/engine.hpp>
#include <sluice/actors/engine/handover.hpp>
#include <sluice/actors/engine/input_port.hpp>
#include <sluice/config/load/flow_builder.hpp>
#include <sluice/config/load/flow_file.hpp>
#include <sluice/flows/sdk/plugin.hpp>
#include <sluice/version.hpp>
