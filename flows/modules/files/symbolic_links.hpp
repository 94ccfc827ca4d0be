#pragma once

// Whoever may write to a directory may put a symbolic link there, and so point a processor at any file that the engine
// can reach. Links in the path that the flow itself states are followed. Those below it must not lead out of it.

#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/spec.hpp>

namespace sluice::files_module {

inline constexpr auto follow_links = "Follow Symbolic Links";

/// `directory` says in words what a link may lead out of.
PropertySpec follow_links_property(std::string_view directory);

/// The path with all links resolved, as far as it exists. Throws FileError.
std::string real_path(const std::string& path);

/// A name for `path` that has no link below `directory`, or nothing if a link leads out of that. `path` starts with
/// `directory`, which is empty or ends with a slash. Throws FileError.
std::optional<std::string> path_inside(FileSystem& files, const std::string& directory, const std::string& path);

/// Whether a file that was opened by `path` is inside `directory`, even if links have been changed since.
bool is_inside(FileSystem& files, const std::string& directory, const std::string& path, const FileStatus& opened);

/// The message for a path that path_inside() refuses.
std::string leads_outside(const std::string& directory, const std::string& path);

}  // namespace sluice::files_module
