#pragma once

// Users' own types, from NARs, jars and Python files. The module that runs workers describes them, and the Catalog
// names them.

#include <string>
#include <vector>

#include <sluice/flows/sdk/spec.hpp>
#include <sluice/flows/sdk/worker_settings.hpp>

namespace sluice {

struct WorkerType {
  Spec spec;              ///< its `type` is the short name
  std::string full_name;  ///< such as a Java class with its package
  std::string problem;    ///< why it cannot be used; empty if it can
};

struct WorkerTypes {
  std::vector<WorkerType> types;
  /// What went wrong with a whole file, whose types are then not known.
  std::vector<std::string> problems;
};

/// The types in WorkerSettings::nars and WorkerSettings::python_processors. Loads the module, which starts a worker
/// unless it has described the same files before. Whatever fails is in `problems`.
WorkerTypes describe_worker_types(const std::vector<std::string>& module_directories, const WorkerSettings& settings);

}  // namespace sluice

/// The module's side of describe_worker_types().
extern "C" __attribute__((visibility("default"))) void sluice_worker_types(const sluice::WorkerSettings& settings,
                                                                           sluice::WorkerTypes& found);
