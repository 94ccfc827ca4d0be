#pragma once

// When a share is unmounted, its mount point stays as an empty directory. A source would take that for a share whose
// files are gone, and a sink would write to the wrong disk. Device numbers change with each mount, so none is kept.

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace sluice::files_module {

struct DirectoryIdentity {
  std::uint64_t inode = 0;
  std::int64_t birth_nanoseconds = 0;  ///< zero where the file system keeps no birth time

  bool operator==(const DirectoryIdentity&) const = default;
};

/// Nothing if there is no such directory. Throws FileError.
std::optional<DirectoryIdentity> identity_of(const std::string& directory);

/// The real path of the nearest mount point at or above a path, which need not exist. Throws FileError.
std::string mount_point_of(const std::string& path);

/// False on FUSE, CIFS and FAT, which may number their files anew at each mount.
bool has_lasting_inodes(const std::string& directory);

/// Whether the user has put `acceptance_name` into the directory.
bool is_accepted(const std::string& directory);

/// Says what is wrong and what to do, if `path` is at or below `mount_point` and nothing is mounted there.
std::optional<std::string> unmounted(const std::string& mount_point, const std::string& path);

/// For a sink: remembers the mount points of the directories that it has used. Those that `/etc/fstab` mounts at boot
/// count from the start. Thread-safe.
class MountGuard {
 public:
  MountGuard();

  /// Throws Outage if the directory belongs on a file system that is not mounted, and FileError. Returns its mount
  /// point. It costs one system call for a directory that is as it was.
  std::string require(const std::string& directory);

  /// See Sink::changed_checkpoint().
  void recall(std::string_view record);
  std::optional<std::string> changed_record();

 private:
  struct Known {
    DirectoryIdentity identity;
    std::string mount_point;
  };

  std::mutex mutex_;
  std::set<std::string> mount_points_;
  std::set<std::string> used_;  ///< those of them that are stored
  bool has_changed_ = false;
  std::map<std::string, Known> directories_;
};

}  // namespace sluice::files_module
