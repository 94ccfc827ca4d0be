#pragma once

// Reading a small file into memory. atomic_write.hpp writes one.

#include <cstdint>
#include <string>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::os {

/// Leaves out what follows the first `max_bytes`. Throws FileError.
std::string read_file(FileSystem& files, const std::string& path, std::uint64_t max_bytes = UINT64_MAX);

}  // namespace sluice::os
