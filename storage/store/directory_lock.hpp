#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/os/file_system.hpp>
#include <sluice/flows/os/path_lock.hpp>

namespace sluice::store {

/// Keeps every other writer out of a data directory, with two locks. The lock on the directory itself is taken first,
/// and no one can delete it. NFS, CIFS and FUSE forward only the second lock, on a regular file. Taking either throws
/// Error if another process has it.
class DirectoryLock {
 public:
  static constexpr std::string_view file_name = "sluice.lock";

  explicit DirectoryLock(std::string directory);

  /// Call it once the directory is known to be ours, as it creates the file.
  void lock_file(FileSystem& files);

  /// Whether a writer has either lock. A writer that starts at this very moment may be refused.
  static bool is_held(const std::string& directory, FileSystem& files);

 private:
  void take(const os::PathLock& lock) const;

  std::string directory_;
  std::optional<os::PathLock> on_directory_;
  std::optional<os::PathLock> on_file_;
};

}  // namespace sluice::store
