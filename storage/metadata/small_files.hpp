#pragma once

// The short text files that a data directory keeps outside the database, such as `sluice.format`.

#include <string>
#include <string_view>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::metadata {

/// Reads at most 1 MB. Throws FileError.
std::string read_small_file(FileSystem& files, const std::string& path);

/// Creates or replaces the file atomically and durably, through a temporary file whose name ends in `.new`.
void write_small_file(FileSystem& files, const std::string& directory, std::string_view name, std::string_view text);

}  // namespace sluice::metadata
