#pragma once

// All that an application needs to run a flow: load_flow() or FlowBuilder makes it, Engine runs it, and InputPort and
// Handover carry flowfiles in and out. It brings in neither CAF nor spdlog. Failures are thrown as sluice::Error.

#include <sluice/actors/engine.hpp>
#include <sluice/actors/handover.hpp>
#include <sluice/actors/input_port.hpp>
#include <sluice/config/flow_builder.hpp>
#include <sluice/config/flow_file.hpp>
#include <sluice/flows/plugin.hpp>
#include <sluice/version.hpp>
