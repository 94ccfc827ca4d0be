#include <algorithm>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <system_error>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <sluice/flows/os/file_system.hpp>
#include <sluice/flows/os/io_threads.hpp>
#include <sluice/flows/os/kernel_file.hpp>

namespace sluice {
namespace {

/// About half a second of work for the kernel. Smaller steps take longer in all than one unlink.
constexpr std::uint64_t removal_step_bytes = gibibytes(1).bytes;

bool is_among(int code, std::initializer_list<int> codes) { return std::ranges::find(codes, code) != codes.end(); }

/// The kernel would take a NUL for the end of the path, and so act on another file.
const char* whole(const std::string& path) {
  const std::size_t end = path.find('\0');
  if (end != std::string::npos) throw FileError("use a path with a NUL after", path.substr(0, end), EINVAL);
  return path.c_str();
}

std::optional<FileStatus> status_if_present(const std::string& path, int flags) {
  auto found = os::kernel_status(AT_FDCWD, whole(path), flags);
  if (!found && errno != ENOENT && errno != ENOTDIR) throw FileError("examine", path, errno);
  return found;
}

FileKind kind_of(const dirent& entry, DIR* directory) {
  switch (entry.d_type) {
    case DT_REG:
      return FileKind::regular;
    case DT_DIR:
      return FileKind::directory;
    case DT_LNK:
      return FileKind::link;
    case DT_UNKNOWN:
      return os::kernel_status(dirfd(directory), entry.d_name, AT_SYMLINK_NOFOLLOW).value_or(FileStatus{}).kind;
    default:
      return FileKind::other;
  }
}

/// Returns false if it was stopped before the file was small.
bool shrink_if_unseen(const std::string& path, const std::stop_token& stop) {
  try {
    os::KernelFile file(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
    if (!file.is_open_only_here()) return true;
    for (FileStatus now = file.status(); now.links == 1 && now.size > removal_step_bytes; now = file.status()) {
      if (stop.stop_requested()) return false;
      file.truncate(now.size - removal_step_bytes);
    }
  } catch (const FileError&) {
    return true;  // A file that may not be written to can still be removed whole.
  }
  return true;
}

}  // namespace

FileError::FileError(std::string_view action, std::string_view path, int code)
    : Error("cannot {} {}: {}", action, path, std::generic_category().message(code)), path_(path), code_(code) {}

bool FileError::is_outage() const {
  return is_among(code_, {ENOSPC, EDQUOT, EIO, EROFS, EMFILE, ENFILE, ENOMEM, ENOBUFS, ESTALE, ENOTCONN, ETIMEDOUT,
                          EHOSTDOWN, EHOSTUNREACH, ENETDOWN, ENETUNREACH, ENODEV, EUCLEAN, EREMOTEIO});
}

FileSystem::FileSystem() : threads_(std::make_shared<os::IoThreads>()) {}

void FileSystem::concurrently(std::size_t count, const std::function<void(std::size_t)>& operation) {
  std::vector<std::exception_ptr> failures(count);
  const auto attempt = [&](std::size_t index) {
    try {
      operation(index);
    } catch (...) {
      failures[index] = std::current_exception();
    }
  };
  if (count > 1 && allows_concurrency()) {
    threads_->share(count, attempt);
  } else {
    for (std::size_t index = 0; index < count; ++index) attempt(index);
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

std::unique_ptr<File> FileSystem::open(const std::string& path, OpenMode mode) {
  if (mode == OpenMode::read) return std::make_unique<os::KernelFile>(whole(path), O_RDONLY | O_NONBLOCK);
  if (mode == OpenMode::update) return std::make_unique<os::KernelFile>(whole(path), O_RDWR | O_CREAT, 0666);
  return std::make_unique<os::KernelFile>(whole(path), O_RDWR | O_CREAT | O_EXCL,
                                          mode == OpenMode::create ? 0666 : 0600);
}

std::optional<FileStatus> FileSystem::status(const std::string& path) { return status_if_present(path, 0); }

std::optional<FileStatus> FileSystem::link_status(const std::string& path) {
  return status_if_present(path, AT_SYMLINK_NOFOLLOW);
}

std::vector<DirectoryEntry> FileSystem::entries(const std::string& directory) {
  const auto close_stream = [](DIR* stream) { closedir(stream); };
  const std::unique_ptr<DIR, decltype(close_stream)> stream(opendir(whole(directory)));
  if (!stream) throw FileError("list", directory, errno);
  std::vector<DirectoryEntry> found;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(stream.get());  // NOLINT(concurrency-mt-unsafe): no other thread has this stream
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") found.push_back({std::string(name), kind_of(*entry, stream.get())});
  }
  if (errno != 0) throw FileError("list", directory, errno);
  return found;
}

std::vector<std::string> FileSystem::list(const std::string& directory) {
  std::vector<std::string> names;
  for (DirectoryEntry& entry : entries(directory)) names.push_back(std::move(entry.name));
  return names;
}

bool FileSystem::may_change(const std::string& directory) {
  return faccessat(AT_FDCWD, whole(directory), W_OK | X_OK, AT_EACCESS) == 0;
}

DiskSpace FileSystem::space(const std::string& path) {
  struct statvfs disk{};
  if (os::retry_on_eintr([&] { return statvfs(whole(path), &disk); }) != 0) throw FileError("examine", path, errno);
  return {disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize};
}

bool FileSystem::reserve(const std::string& path, std::uint64_t offset, std::uint64_t bytes) {
  try {
    os::KernelFile(whole(path), O_RDWR | O_CREAT, 0600).reserve(offset, bytes);
    return true;
  } catch (const FileError& error) {
    if (!is_among(error.code(), {ENOSPC, EDQUOT, EFBIG, EOPNOTSUPP, ENOSYS})) throw;
    return false;
  }
}

void FileSystem::make_directories(const std::string& directory) {
  std::filesystem::path reached;
  for (const std::filesystem::path& name : std::filesystem::path(directory)) {
    const std::string parent = reached.empty() ? "." : reached.string();
    reached /= name;
    if (const auto found = status(reached)) {
      if (found->kind != FileKind::directory) throw FileError("create the directory", reached.string(), ENOTDIR);
      continue;
    }
    if (mkdir(reached.c_str(), 0777) != 0 && errno != EEXIST) {
      throw FileError("create the directory", reached.native(), errno);
    }
    sync_directory(parent);
  }
}

void FileSystem::sync_directory(const std::string& directory) {
  try {
    os::KernelFile(whole(directory), O_RDONLY | O_DIRECTORY).sync();
  } catch (const FileError& error) {
    // A drop box, which may be written to but not read, can only be synced along with all else.
    if (error.code() == EACCES) return ::sync();
    // EINVAL comes from file systems that have no such operation, as their directories need none.
    if (error.code() != EINVAL) throw;
  }
}

void FileSystem::rename(const std::string& from, const std::string& to) {
  if (::rename(whole(from), whole(to)) == 0) return;
  const int code = errno;
  throw FileError("rename " + from + " to", to, code);
}

bool FileSystem::rename_unless_taken(const std::string& from, const std::string& to) {
  if (renameat2(AT_FDCWD, whole(from), AT_FDCWD, whole(to), RENAME_NOREPLACE) == 0) return true;
  const int code = errno;
  if (code == EEXIST) return false;
  if (!is_among(code, {EINVAL, ENOSYS, EOPNOTSUPP})) throw FileError("rename " + from + " to", to, code);

  // NFS and some FUSE file systems lack the flag. A link refuses a taken name just as atomically.
  if (::link(from.c_str(), to.c_str()) == 0) {
    remove(from);
    return true;
  }
  if (link_status(to)) return false;
  rename(from, to);
  return true;
}

bool FileSystem::link(const std::string& from, const std::string& to) {
  if (linkat(AT_FDCWD, whole(from), AT_FDCWD, whole(to), 0) == 0) return true;
  const int code = errno;
  if (is_among(code, {EXDEV, EPERM, EMLINK, EOPNOTSUPP, ENOSYS})) return false;
  throw FileError("link " + from + " to", to, code);
}

void FileSystem::remove(const std::string& path) {
  if (unlink(whole(path)) != 0 && errno != ENOENT) throw FileError("remove", path, errno);
}

void FileSystem::remove_gradually(const std::string& path, std::stop_token stop) {
  const auto found = link_status(path);
  if (!found) return;
  const bool slow = found->kind == FileKind::regular && found->links == 1 && found->size > removal_step_bytes;
  if (!slow || shrink_if_unseen(path, stop)) remove(path);
}

}  // namespace sluice
