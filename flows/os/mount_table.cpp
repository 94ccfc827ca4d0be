#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include <mntent.h>

#include <sluice/flows/os/mount_table.hpp>

namespace sluice::os {

std::string fstab_path() {
  const char* chosen = std::getenv("LIBMOUNT_FSTAB");  // NOLINT(concurrency-mt-unsafe): nothing changes the environment
  return chosen != nullptr ? chosen : "/etc/fstab";
}

std::vector<MountEntry> read_mount_table(const std::string& path) {
  const auto close_table = [](FILE* table) { endmntent(table); };
  const std::unique_ptr<FILE, decltype(close_table)> table(setmntent(path.c_str(), "re"));
  std::vector<MountEntry> entries;
  mntent entry{};
  std::array<char, 16384> line{};
  while (table && getmntent_r(table.get(), &entry, line.data(), line.size()) != nullptr) {
    if (entry.mnt_dir[0] != '/') continue;
    entries.push_back({(std::filesystem::path(entry.mnt_dir) / "").lexically_normal().parent_path(),
                       hasmntopt(&entry, MNTOPT_NOAUTO) != nullptr});
  }
  return entries;
}

}  // namespace sluice::os
