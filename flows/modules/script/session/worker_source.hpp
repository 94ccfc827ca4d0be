#pragma once

// A processor in a worker that has no input. Each poll is a run that offers nothing.

#include <memory>

#include <sluice/flows/modules/script/session/worker_task.hpp>

namespace sluice::script_module {

/// Without a schedule, the code is triggered again and again. With one it is triggered once in each turn, and with
/// `--once` it is triggered once.
std::unique_ptr<Source> make_worker_source(WorkerCode code);

}  // namespace sluice::script_module
