#pragma once

// Finds Java or Python and the worker's own files, and makes the command that starts a worker.

#include <filesystem>
#include <string>

#include <sluice/flows/modules/script/host/worker.hpp>
#include <sluice/flows/sdk/programs.hpp>

namespace sluice::script_module {

/// The names of files in a worker's directory.
inline constexpr const char* socket_name = "socket";
inline constexpr const char* crash_log_name = "crash.log";
inline constexpr const char* line_tables_name = "lines";

/// For messages: "the JVM worker".
const char* title_of(WorkerKind kind);

/// The folder beside the module that holds that worker's code.
std::filesystem::path worker_files(WorkerKind kind);

/// The Java or Python program to run. Throws Error, with what to do, if there is none or the worker was not built.
std::string find_interpreter(WorkerKind kind, const WorkerSettings& settings);

/// Throws as find_interpreter() does.
os::Program worker_command(WorkerKind kind, const WorkerSettings& settings, const std::filesystem::path& directory);

}  // namespace sluice::script_module
