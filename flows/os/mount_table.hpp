#pragma once

// Reads the tables that say what should be mounted (fstab) and what is (/proc/self/mounts).

#include <string>
#include <vector>

namespace sluice::os {

struct MountEntry {
  std::string mount_point;  ///< absolute and normalised, with no slash at its end unless it is `/`
  bool is_noauto = false;   ///< it is mounted only on request, and not at boot
};

/// `/etc/fstab`, unless the variable LIBMOUNT_FSTAB names another file, as it may for mount(8).
std::string fstab_path();

/// Leaves out entries that have no mount point, such as swap space. Empty if the table cannot be read.
std::vector<MountEntry> read_mount_table(const std::string& path);

}  // namespace sluice::os
