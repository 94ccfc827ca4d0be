#pragma once

// Makes renames and removals durable.

#include <cerrno>
#include <set>
#include <string>
#include <vector>

#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {

/// Syncs several at a time, and then clears the set. Throws Outage.
inline void sync_directories(FileSystem& files, std::set<std::string>& directories) {
  const std::vector<std::string> all(directories.begin(), directories.end());
  files.concurrently(all.size(), [&](std::size_t index) {
    try {
      files.sync_directory(all[index]);
    } catch (const FileError& error) {
      // Whoever consumes the files may have removed the directory too.
      if (error.code() != ENOENT && error.code() != ENOTDIR) throw Outage(printable(error.what()));
    }
  });
  directories.clear();
}

}  // namespace sluice::files_module
