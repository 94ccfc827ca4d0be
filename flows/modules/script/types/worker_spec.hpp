#pragma once

// Gives a type from a NAR, a jar or a Python file the code that makes it.

#include <string>
#include <vector>

#include <sluice/flows/modules/script/host/worker.hpp>
#include <sluice/flows/modules/script/types/description.hpp>

namespace sluice::script_module {

/// `paths` are the files that the worker needs to load the class.
Spec runnable_spec(TypeDescription type, WorkerKind kind, std::vector<std::string> paths);

}  // namespace sluice::script_module
