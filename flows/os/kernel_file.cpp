#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <sluice/flows/os/kernel_file.hpp>

namespace sluice::os {
namespace {

/// Enough to keep a fast disk busy, and little enough for a slow one to sync in under a second.
constexpr std::uint64_t max_unwritten_bytes = mebibytes(64).bytes;

TimePoint time_of(const statx_timestamp& time) {
  // A file can be dated beyond the 292 years around 1970 that TimePoint holds.
  constexpr std::int64_t limit = std::chrono::floor<std::chrono::seconds>(Duration::max()).count() - 1;
  return TimePoint(std::chrono::seconds(std::clamp<std::int64_t>(time.tv_sec, -limit, limit)) + Duration(time.tv_nsec));
}

FileKind kind_of(unsigned mode) {
  if (S_ISREG(mode)) return FileKind::regular;
  if (S_ISDIR(mode)) return FileKind::directory;
  return S_ISLNK(mode) ? FileKind::link : FileKind::other;
}

/// Takes a lease and gives it back at once. Returns 0, or the errno of the refusal.
int try_lease(int descriptor, int type) {
  // Whoever opens the file meanwhile makes the kernel send a signal. SIGIO would end a process that does not expect it,
  // and SIGURG is ignored. Giving a lease back resets the choice.
  if (fcntl(descriptor, F_SETSIG, SIGURG) != 0 || fcntl(descriptor, F_SETLEASE, type) != 0) return errno;
  fcntl(descriptor, F_SETLEASE, F_UNLCK);
  return 0;
}

/// What a lease proves on a file system.
enum class Leases {
  conclusive,
  blind_to_others,  ///< a refusal means a writer, but there may be writers that this kernel does not know of
  meaningless,      ///< also refused whenever the server has not delegated the file
};

Leases leases_of(int descriptor) {
  struct statfs system{};
  if (fstatfs(descriptor, &system) != 0) return Leases::meaningless;
  switch (static_cast<std::uint32_t>(system.f_type)) {
    case NFS_SUPER_MAGIC:
    case CIFS_SUPER_MAGIC:
    case SMB2_SUPER_MAGIC:
      return Leases::meaningless;
    case FUSE_SUPER_MAGIC:
    case V9FS_MAGIC:
    case CEPH_SUPER_MAGIC:
    case AFS_FS_MAGIC:
      return Leases::blind_to_others;
    default:
      return Leases::conclusive;
  }
}

}  // namespace

std::optional<FileStatus> kernel_status(int directory, const char* path, int flags) {
  struct statx found{};
  if (retry_on_eintr([&] { return statx(directory, path, flags, STATX_BASIC_STATS | STATX_BTIME, &found); }) != 0) {
    return std::nullopt;
  }
  return FileStatus{.kind = kind_of(found.stx_mode),
                    .size = found.stx_size,
                    .device = makedev(found.stx_dev_major, found.stx_dev_minor),
                    .inode = found.stx_ino,
                    .links = found.stx_nlink,
                    .permissions = found.stx_mode & 07777U,
                    .owner = found.stx_uid,
                    .group = found.stx_gid,
                    .created = time_of((found.stx_mask & STATX_BTIME) != 0 ? found.stx_btime : found.stx_mtime),
                    .modified = time_of(found.stx_mtime),
                    .changed = time_of(found.stx_ctime),
                    .accessed = time_of(found.stx_atime)};
}

KernelFile::KernelFile(std::string path, int flags, unsigned permissions)
    : path_(std::move(path)),
      descriptor_(retry_on_eintr([&] { return ::open(path_.c_str(), flags | O_CLOEXEC | O_NOCTTY, permissions); })) {
  require(descriptor_, (flags & O_CREAT) != 0 ? "create" : "open");
}

KernelFile::~KernelFile() { close(descriptor_); }

void KernelFile::require(long result, std::string_view action) const {
  if (result < 0) throw FileError(action, path_, errno);
}

std::size_t KernelFile::read(std::uint64_t offset, std::span<char> buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = retry_on_eintr([&] {
      return pread(descriptor_, buffer.data() + filled, buffer.size() - filled, static_cast<off_t>(offset + filled));
    });
    require(count, "read");
    if (count == 0) break;
    filled += static_cast<std::size_t>(count);
  }
  return filled;
}

void KernelFile::write(std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        retry_on_eintr([&] { return pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
    require(count, "write");
    if (count == 0) throw FileError("write", path_, EIO);
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

void KernelFile::write_behind(std::uint64_t offset, std::uint64_t length) {
  const auto write_range = [&](std::uint64_t start, std::uint64_t bytes, unsigned flags) {
    const int result = retry_on_eintr(
        [&] { return sync_file_range(descriptor_, static_cast<off_t>(start), static_cast<off_t>(bytes), flags); });
    // The kernel reports a failed write only once, so a later sync() would not see it. Lacking the call is harmless.
    if (result != 0 && errno != ENOSYS && errno != EINVAL && errno != EOPNOTSUPP) require(result, "write");
  };
  write_range(offset, length, SYNC_FILE_RANGE_WRITE);
  if (offset > max_unwritten_bytes) {
    write_range(0, offset - max_unwritten_bytes, SYNC_FILE_RANGE_WAIT_BEFORE);
  }
}

void KernelFile::sync() {
  require(retry_on_eintr([&] { return fsync(descriptor_); }), "sync");
}

bool KernelFile::can_sync_file_system() const {
  // Before Linux 5.17, syncfs() hides some failed writes. On FUSE and others it does not wait for the server.
  utsname kernel{};
  struct statfs system{};
  if (uname(&kernel) != 0 || strverscmp(kernel.release, "5.17") < 0 || fstatfs(descriptor_, &system) != 0) return false;
  const auto type = static_cast<std::uint32_t>(system.f_type);
  return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC;
}

void KernelFile::sync_file_system() { require(syncfs(descriptor_), "sync the file system of"); }

FileStatus KernelFile::status() {
  const auto found = kernel_status(descriptor_, "", AT_EMPTY_PATH);
  if (!found) throw FileError("examine", path_, errno);
  return *found;
}

Writers KernelFile::writers() {
  const Leases leases = leases_of(descriptor_);
  if (leases == Leases::meaningless) return Writers::unknown;
  const int refusal = try_lease(descriptor_, F_RDLCK);
  if (refusal == EAGAIN) return Writers::some;
  return refusal == 0 && leases == Leases::conclusive ? Writers::none : Writers::unknown;
}

bool KernelFile::is_open_only_here() {
  return leases_of(descriptor_) == Leases::conclusive && try_lease(descriptor_, F_WRLCK) == 0;
}

bool KernelFile::clone_from(const KernelFile& source) {  // NOLINT(readability-make-member-function-const): it writes
  return ioctl(descriptor_, FICLONE, source.descriptor_) == 0;
}

void KernelFile::truncate(std::uint64_t size) {
  require(retry_on_eintr([&] { return ftruncate(descriptor_, static_cast<off_t>(size)); }), "shorten");
}

void KernelFile::reserve(std::uint64_t offset, std::uint64_t bytes) {
  const auto allocate = [&] {
    return fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset), static_cast<off_t>(bytes));
  };
  require(retry_on_eintr(allocate), "set room aside for");
}

void KernelFile::set_permissions(std::uint32_t permissions) {
  require(fchmod(descriptor_, permissions), "set the permissions of");
}

void KernelFile::set_owner(std::uint32_t user) {
  require(fchown(descriptor_, user, static_cast<gid_t>(-1)), "set the owner of");
}

void KernelFile::set_group(std::uint32_t group) {
  require(fchown(descriptor_, static_cast<uid_t>(-1), group), "set the group of");
}

void KernelFile::set_modified(TimePoint time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::array<timespec, 2> times{
      {{0, UTIME_OMIT}, {seconds.time_since_epoch().count(), (time - seconds).count()}}};
  require(futimens(descriptor_, times.data()), "set the time of");
}

}  // namespace sluice::os
