#include <array>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <set>
#include <vector>

#include <mntent.h>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/os/file_system.hpp>
#include <sluice/storage/store/data_directory.hpp>
#include <sluice/tools/operate/mounts.hpp>

namespace sluice::operate {
namespace {

namespace fs = std::filesystem;

/// Each with a closing slash.
std::set<std::string> mount_points_in(const char* table) {
  std::set<std::string> points;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(setmntent(table, "re"), endmntent);
  mntent entry{};
  std::array<char, 16384> line{};
  while (file && getmntent_r(file.get(), &entry, line.data(), line.size()) != nullptr) {
    if (entry.mnt_dir[0] == '/') points.insert((fs::path(entry.mnt_dir) / "").lexically_normal());
  }
  return points;
}

}  // namespace

void check_mounted(const std::string& data_directory, const Settings& settings) {
  FileSystem files;
  if (store::data_directory_identity(files, data_directory)) return;
  const char* chosen = std::getenv("LIBMOUNT_FSTAB");  // NOLINT(concurrency-mt-unsafe): nothing changes the environment
  const char* table = chosen != nullptr ? chosen : "/etc/fstab";
  const std::set<std::string> mounted = mount_points_in("/proc/self/mounts");
  if (mounted.empty()) return;

  std::vector<std::string> paths{data_directory, settings.metadata_directory};
  paths.insert(paths.end(), settings.content_directories.begin(), settings.content_directories.end());
  paths.insert(paths.end(), settings.provenance_directories.begin(), settings.provenance_directories.end());
  std::erase(paths, "");
  for (const std::string& point : mount_points_in(table)) {
    if (point == "/" || mounted.contains(point)) continue;
    for (const std::string& path : paths) {
      std::error_code unreadable;
      if (!(fs::weakly_canonical(fs::absolute(path), unreadable) / "").native().starts_with(point)) continue;
      throw Error("{} lies under {}, which {} lists but which is not mounted: mount it, or remove that line",
                  printable(path), printable(point), table);
    }
  }
}

}  // namespace sluice::operate
