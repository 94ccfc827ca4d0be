#pragma once

// Which processors a flow needs, and which of those that run can stay when it changes.

#include <sluice/actors/engine/flow_instance.hpp>

namespace sluice::engine {

Processors make_processors(const Flow& flow);

/// Throws Error if the node's processor is to run, and cannot start on this machine.
void check_processor(const Node& node, Processor& processor, const EngineContext& company);

/// The same for the services that `running` does not have as well.
void check_services(const Flow& flow, const Flow* running, Environment& environment);

/// Those of the running flow that `next` lacks, defines otherwise, or no longer feeds as it did. `processors` are the
/// next flow's.
ProcessorNames processors_to_stop(const Flow& next, const Processors& processors, const runtime::Runtime& running);

/// Throws Error if the settings differ in what is fixed for as long as the process runs.
void check_reloadable(const Settings& next, const Settings& running);

}  // namespace sluice::engine
