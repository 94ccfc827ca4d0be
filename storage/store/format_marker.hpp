#pragma once

// The file `sluice.format`, which says what format a data directory has and which directory it is, and the first
// step of a migration. record_migration.hpp has the second.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::store {

inline constexpr std::string_view marker_name = "sluice.format";

/// The format that this version writes.
inline constexpr std::int64_t current_format = 2;

std::string marker_in(const std::string& directory);

/// The text of a marker for a new data directory.
std::string new_marker();

/// The text that identifies a data directory uniquely. It is the same whatever the marker's format.
std::string identity_in(std::string_view marker);

/// The same for the marker in a data directory or a repository, or nothing if there is none.
std::optional<std::string> data_directory_identity(FileSystem& files, const std::string& path);

/// The text of the directory's marker. Throws Error if it is damaged, or from a newer version.
std::string read_marker(FileSystem& files, const std::string& directory);

/// Gives the directory the current format, durably, so that older versions refuse it. Call it with the directory
/// locked, before writing anything that they could misread.
void mark_as_current_format(FileSystem& files, const std::string& directory);

}  // namespace sluice::store
