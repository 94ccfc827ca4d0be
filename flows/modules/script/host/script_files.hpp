#pragma once

// The files that a component takes its code from. A Setup remembers what was found in them, so that a reload notices a
// change.

#include <string>
#include <string_view>

#include <sluice/flows/sdk/setup.hpp>

namespace sluice::script_module {

/// Without a byte order mark, and with `\n` for `\r\n`. Throws Error if it is too long, or not UTF-8.
std::string normalized_script(std::string_view text);

/// The file's normalized text. Throws Error.
std::string read_script_file(Setup& setup, const std::string& path);

/// A text that changes when the file does, or any file under the directory that is not hidden or a cache of Python's.
std::string version_of_files(const std::string& path);

/// The same, and a reload then looks at those files.
std::string version_of_files(Setup& setup, const std::string& path);

}  // namespace sluice::script_module
