#pragma once

// `sluice backup`: a consistent copy of a data directory.

#include <cstdint>
#include <functional>
#include <string>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::admin {

struct BackupResult {
  std::uint64_t records = 0;
  std::uint64_t content_files = 0;
  std::uint64_t bytes = 0;  ///< of content and provenance
};

/// Copies one commit of a data directory, with all its repositories, into a new or empty directory. An engine in
/// another process may run meanwhile. Retained content is left out. `add` may put more files into the directory that it
/// is given. Throws Error; an unfinished backup cannot be mistaken for a data directory.
BackupResult back_up(const std::string& data_directory, const std::string& target, FileSystem& files,
                     const std::function<void(const std::string& directory)>& add = {});

/// Copies at most `most` bytes into a new file that only the owner can read, and syncs it. Returns how many.
std::uint64_t copy_file(FileSystem& files, const std::string& from, const std::string& to,
                        std::uint64_t most = UINT64_MAX);

}  // namespace sluice::admin
