// A library that tests preload into `sluice`, so that LMDB's system calls meet the same faults as all others.
//
// It acts on the tree under `disk` in the working directory, as the file `plan` beside that says:
//
//   fail N        the Nth call that writes, syncs or makes a name fails, and the file `failed` says which it was
//   kill N        the process is killed in place of that call
//   record [TEXT] before each sync, and at the end, what a power loss could leave goes into `images`. A sync does
//                 nothing if TEXT is in its path followed by ` fsync`, ` syncfs` or ` O_DSYNC`.

#include <cerrno>
#include <csignal>
#include <fstream>
#include <mutex>
#include <optional>

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/support/synced_tree.hpp"

namespace sluice::testing {
namespace {

std::string path_of(int descriptor) {
  std::error_code closed;
  return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), closed);
}

class FaultyDisk {
 public:
  FaultyDisk() {
    std::ifstream plan("plan");
    std::string action;
    plan >> action;
    kills_ = action == "kill";
    if (action == "fail" || kills_) plan >> calls_left_;
    if (action != "record") return;
    std::getline(plan >> std::ws, ignored_);
    tree_.emplace(root_, fs::absolute("images"));
  }

  bool holds(const std::string& path) const { return (path + '/').starts_with(root_ + '/'); }

  bool fails(const char* call, const std::string& path) {
    if (--calls_left_ != 0) return false;
    std::ofstream("failed") << call << ' ' << path;
    if (kills_) raise(SIGKILL);
    return true;
  }

  /// The tree to note a sync in, after it has been cut off here.
  SyncedTree* cut_before_sync(const std::string& path) {
    if (!tree_) return nullptr;
    tree_->write_images();
    return ignored_.empty() || path.find(ignored_) == std::string::npos ? &*tree_ : nullptr;
  }

 private:
  const std::string root_ = fs::absolute("disk");
  long calls_left_ = 0;
  bool kills_ = false;
  std::string ignored_;
  std::optional<SyncedTree> tree_;
};

FaultyDisk* disk = nullptr;
std::mutex mutex;
thread_local bool is_inside = false;

/// Makes the call unless it is to fail with `error`. On the disk, calls take turns, and `note` runs before each.
template <class Call, class Note>
long intercept(const char* name, const std::string& path, int error, Call call, Note note) {
  if (disk == nullptr || is_inside || !disk->holds(path)) return call();
  const std::lock_guard lock(mutex);
  is_inside = true;
  const bool fails = error != 0 && disk->fails(name, path);
  if (!fails) note();
  is_inside = false;
  if (!fails) return call();
  errno = error;
  return -1;
}

template <class... Arguments>
long change(const char* name, const std::string& path, int error, long number, Arguments... arguments) {
  return intercept(name, path, error, [&] { return syscall(number, arguments...); }, [] {});
}

void note_sync(const std::string& path) {
  if (SyncedTree* tree = disk->cut_before_sync(path + " fsync")) tree->sync(path);
}

int sync_file(int descriptor) {
  const std::string path = path_of(descriptor);
  return static_cast<int>(intercept("sync", path, EIO, [] { return 0L; }, [&] { note_sync(path); }));
}

[[gnu::constructor]] void begin() { disk = new FaultyDisk(); }

[[gnu::destructor]] void end() {
  intercept("exit", fs::absolute("disk"), 0, [] { return 0L; }, [] { disk->cut_before_sync({}); });
}

}  // namespace

// Each takes the place of the C library's function of the name in its label.
#pragma GCC visibility push(default)
int open_file(const char* path, int flags, mode_t mode) __asm__("open");
int make_directory(const char* path, mode_t mode) __asm__("mkdir");
int rename_file(const char* from, const char* to) __asm__("rename");
int rename_with(int from_base, const char* from, int to_base, const char* to, unsigned flags) __asm__("renameat2");
int link_file(int from_base, const char* from, int to_base, const char* to, int flags) __asm__("linkat");
int remove_file(const char* path) __asm__("unlink");
int allocate(int descriptor, int mode, off_t offset, off_t size) __asm__("fallocate");
ssize_t write_at(int descriptor, const char* bytes, size_t size, off_t offset) __asm__("pwrite");
ssize_t write_parts(int descriptor, const iovec* parts, int count) __asm__("writev");
int sync_all(int descriptor) __asm__("fsync");
int sync_data(int descriptor) __asm__("fdatasync");
int sync_file_system(int descriptor) __asm__("syncfs");
#pragma GCC visibility pop

int open_file(const char* path, int flags, mode_t mode) {
  if ((flags & O_CREAT) == 0) return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags, mode));
  return static_cast<int>(change("create", path, ENOSPC, SYS_openat, AT_FDCWD, path, flags, mode));
}
int make_directory(const char* path, mode_t mode) {
  return static_cast<int>(change("mkdir", path, ENOSPC, SYS_mkdirat, AT_FDCWD, path, mode));
}
int rename_file(const char* from, const char* to) { return rename_with(AT_FDCWD, from, AT_FDCWD, to, 0); }
int rename_with(int from_base, const char* from, int to_base, const char* to, unsigned flags) {
  return static_cast<int>(change("rename", to, ENOSPC, SYS_renameat2, from_base, from, to_base, to, flags));
}
int link_file(int from_base, const char* from, int to_base, const char* to, int flags) {
  return static_cast<int>(change("link", to, ENOSPC, SYS_linkat, from_base, from, to_base, to, flags));
}
int remove_file(const char* path) {
  return static_cast<int>(change("unlink", path, 0, SYS_unlinkat, AT_FDCWD, path, 0));
}
int allocate(int descriptor, int mode, off_t offset, off_t size) {
  return static_cast<int>(
      change("fallocate", path_of(descriptor), ENOSPC, SYS_fallocate, descriptor, mode, offset, size));
}

ssize_t write_at(int descriptor, const char* bytes, size_t size, off_t offset) {
  const std::string path = path_of(descriptor);
  const auto call = [&] { return syscall(SYS_pwrite64, descriptor, bytes, size, offset); };
  return intercept("write", path, ENOSPC, call, [&] {
    // LMDB ends a commit with such a write, which syncs itself and nothing else.
    if ((fcntl(descriptor, F_GETFL) & O_DSYNC) == 0) return;
    if (SyncedTree* tree = disk->cut_before_sync(path + " O_DSYNC")) tree->sync(path, offset, {bytes, size});
  });
}
ssize_t write_parts(int descriptor, const iovec* parts, int count) {
  return change("write", path_of(descriptor), ENOSPC, SYS_writev, descriptor, parts, count);
}
int sync_all(int descriptor) { return sync_file(descriptor); }
int sync_data(int descriptor) { return sync_file(descriptor); }
int sync_file_system(int descriptor) {
  const std::string path = path_of(descriptor);
  // It syncs more than this, but Sluice may count on it only for the bytes of the files beside the one that it names.
  const auto note = [&] {
    SyncedTree* tree = disk->cut_before_sync(path + " syncfs");
    if (tree == nullptr) return;
    for (const auto& entry : fs::directory_iterator(fs::path(path).parent_path())) {
      if (entry.is_regular_file()) tree->sync(entry);
    }
  };
  return static_cast<int>(intercept("sync", path, EIO, [] { return 0L; }, note));
}

}  // namespace sluice::testing
