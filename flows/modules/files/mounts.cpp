#include <cerrno>
#include <filesystem>
#include <utility>

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <sluice/flows/modules/files/mounts.hpp>
#include <sluice/flows/modules/files/symbolic_links.hpp>
#include <sluice/flows/modules/files/temporary_names.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_directories_known = 1024;

/// FileStatus lacks what is needed here: whether it is a mount point, and whether its birth time is real.
std::optional<struct statx> examine(const std::string& path) {
  if (const std::size_t nul = path.find('\0'); nul != std::string::npos) {
    throw FileError("use a path with a NUL after", path.substr(0, nul), EINVAL);
  }
  struct statx found{};
  if (os::retry_on_eintr([&] { return statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &found); }) == 0) {
    return found;
  }
  if (errno != ENOENT && errno != ENOTDIR) throw FileError("examine", path, errno);
  return std::nullopt;
}

bool is_mount_point(const fs::path& path) {
  const auto found = examine(path);
  if (!found) return false;
  if ((found->stx_attributes_mask & STATX_ATTR_MOUNT_ROOT) != 0) {
    return (found->stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
  }
  // Linux before 5.8 does not say.
  const auto parent = examine(path.parent_path());
  return parent && (parent->stx_dev_major != found->stx_dev_major || parent->stx_dev_minor != found->stx_dev_minor);
}

}  // namespace

std::optional<DirectoryIdentity> identity_of(const std::string& directory) {
  const auto found = examine(directory);
  if (!found) return std::nullopt;
  if ((found->stx_mask & STATX_BTIME) == 0) return DirectoryIdentity{found->stx_ino};
  const auto birth = std::chrono::seconds(found->stx_btime.tv_sec) + std::chrono::nanoseconds(found->stx_btime.tv_nsec);
  return DirectoryIdentity{found->stx_ino, birth.count()};
}

std::string mount_point_of(const std::string& path) {
  fs::path above = real_path(path);
  while (above.has_relative_path() && !is_mount_point(above)) above = above.parent_path();
  return above;
}

bool has_lasting_inodes(const std::string& directory) {
  struct statfs system{};
  if (os::retry_on_eintr([&] { return statfs(directory.c_str(), &system); }) != 0)
    throw FileError("examine", directory, errno);
  const auto type = static_cast<std::uint32_t>(system.f_type);
  return type != FUSE_SUPER_MAGIC && type != CIFS_SUPER_MAGIC && type != SMB2_SUPER_MAGIC &&
         type != MSDOS_SUPER_MAGIC && type != EXFAT_SUPER_MAGIC;
}

bool is_accepted(const std::string& directory) { return examine(fs::path(directory) / acceptance_name).has_value(); }

std::optional<std::string> unmounted(const std::string& mount_point, const std::string& path) {
  if (!(real_path(path) + '/').starts_with(mount_point + '/') || is_mount_point(mount_point) ||
      is_accepted(mount_point)) {
    return std::nullopt;
  }
  return printable(
      fmt::format("the file system at {0} is not mounted; mount it, or to use the plain directory from now "
                  "on, create the file {0}/{1}",
                  mount_point, acceptance_name));
}

MountGuard::MountGuard() {
  for (const os::MountEntry& entry : os::read_mount_table(os::fstab_path())) {
    if (!entry.is_noauto) mount_points_.insert(entry.mount_point);
  }
}

std::string MountGuard::require(const std::string& directory) {
  const auto identity = identity_of(directory);
  const std::scoped_lock lock(mutex_);
  const auto known = directories_.find(directory);
  if (known != directories_.end() && known->second.identity == identity) return known->second.mount_point;

  fs::path above = real_path(directory);
  for (; above.has_relative_path() && !is_mount_point(above); above = above.parent_path()) {
    if (!mount_points_.contains(above)) continue;
    if (const auto problem = unmounted(above, directory)) throw Outage(*problem);
    if (!is_accepted(above)) continue;
    mount_points_.erase(above);
    if (used_.erase(above) > 0) has_changed_ = true;
  }
  std::string actual = above;
  mount_points_.insert(actual);
  if (above.has_relative_path() && used_.insert(actual).second) has_changed_ = true;
  if (directories_.size() >= most_directories_known) directories_.clear();
  if (identity) directories_.insert_or_assign(directory, Known{*identity, actual});
  return actual;
}

void MountGuard::recall(std::string_view record) {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> stored;
  for (Decoder in(record); !in.at_end();) stored.emplace(in.text());
  mount_points_.insert(stored.begin(), stored.end());
  used_.insert(stored.begin(), stored.end());
  has_changed_ = used_ != stored;
  directories_.clear();
}

std::optional<std::string> MountGuard::changed_record() {
  // A task may hold the lock for long, over a share that hangs. The end of its run brings another call.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !std::exchange(has_changed_, false)) return std::nullopt;
  Encoder record;
  for (const std::string& point : used_) record.text(point);
  return record.take();
}

}  // namespace sluice::files_module
