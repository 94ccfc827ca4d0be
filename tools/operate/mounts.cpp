#include <algorithm>
#include <filesystem>
#include <vector>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/os/file_system.hpp>
#include <sluice/flows/os/mount_table.hpp>
#include <sluice/storage/store/data_directory.hpp>
#include <sluice/tools/operate/mounts.hpp>

namespace sluice::operate {

namespace fs = std::filesystem;

void check_mounted(const std::string& data_directory, const Settings& settings) {
  FileSystem files;
  if (store::data_directory_identity(files, data_directory)) return;
  const std::string table = os::fstab_path();
  const std::vector<os::MountEntry> mounted = os::read_mount_table("/proc/self/mounts");
  if (mounted.empty()) return;

  std::vector<std::string> paths{data_directory, settings.metadata_directory};
  paths.insert(paths.end(), settings.content_directories.begin(), settings.content_directories.end());
  paths.insert(paths.end(), settings.provenance_directories.begin(), settings.provenance_directories.end());
  std::erase(paths, "");
  for (const os::MountEntry& entry : os::read_mount_table(table)) {
    if (entry.mount_point == "/" || std::ranges::count(mounted, entry.mount_point, &os::MountEntry::mount_point) > 0)
      continue;
    const std::string point = entry.mount_point + '/';
    for (const std::string& path : paths) {
      std::error_code unreadable;
      if (!(fs::weakly_canonical(fs::absolute(path), unreadable) / "").native().starts_with(point)) continue;
      throw Error("{} lies under {}, which {} lists but which is not mounted: mount it, or remove that line",
                  printable(path), printable(point), table);
    }
  }
}

}  // namespace sluice::operate
