#pragma once

// Says how a worker ended, from its exit status and what it left behind.

#include <filesystem>
#include <string>
#include <string_view>

#include <sluice/flows/modules/script/host/worker.hpp>

namespace sluice::script_module {

/// For a status of waitpid(2), or -1: "exited with code 3".
std::string describe_exit(int status);

/// Where the code was when the worker crashed, as ", at line 4 of script.py", or the empty text. It comes from the
/// trace of Python's faulthandler in `output`, or from the JVM's crash log in `directory`.
std::string place_of_crash(WorkerKind kind, std::string_view output, const std::filesystem::path& directory);

/// The last few lines, as "; its last output was: ...", or the empty text.
std::string last_output(std::string_view output);

}  // namespace sluice::script_module
