#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/os/file_system.hpp>
#include <sluice/flows/os/path_lock.hpp>

namespace sluice::store {

/// Keeps every other writer out of a data directory, by two locks. The one on the directory itself is taken before
/// anything is known of it, and no one can delete it. NFS, CIFS and FUSE pass on only the other, on a regular file.
/// Taking either throws Error if another has it.
class DirectoryLock {
 public:
  static constexpr std::string_view file_name = "sluice.lock";

  explicit DirectoryLock(std::string directory);

  /// Call it once the directory is known to be ours, as it creates the file.
  void lock_file(FileSystem& files);

  /// Whether a writer has either lock. One that starts at this very moment may be turned away.
  static bool is_held(const std::string& directory, FileSystem& files);

 private:
  void take(const os::PathLock& lock) const;

  std::string directory_;
  std::optional<os::PathLock> on_directory_;
  std::optional<os::PathLock> on_file_;
};

}  // namespace sluice::store
