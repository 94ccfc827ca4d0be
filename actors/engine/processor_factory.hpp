#pragma once

// Makes and checks the processors of a flow, and decides which of the running ones a reload must restart.

#include <sluice/actors/engine/flow_instance.hpp>

namespace sluice::engine {

/// One for each node. Throws Error if one cannot be made.
Processors make_processors(const Flow& flow);

/// Throws Error if the node's processor is to run, and cannot start on this machine.
void check_processor(const Node& node, Processor& processor, const EngineContext& context);

/// The same for the flow's services, except those that `running` already uses.
void check_services(const Flow& flow, const Flow* running, Environment& environment);

/// The processors of the running flow that `next` lacks or defines differently, or whose input queues it changes.
/// `processors` are the next flow's.
ProcessorNames processors_to_stop(const Flow& next, const Processors& processors, const runtime::Runtime& running);

/// Throws Error if the settings differ in what is fixed for as long as the process runs.
void check_reloadable(const Settings& next, const Settings& running);

}  // namespace sluice::engine
