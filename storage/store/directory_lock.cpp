#include <cerrno>
#include <filesystem>
#include <utility>

#include <sluice/storage/store/directory_lock.hpp>

namespace sluice::store {

namespace fs = std::filesystem;

DirectoryLock::DirectoryLock(std::string directory) : directory_(std::move(directory)) {
  if (!fs::is_directory(directory_)) throw FileError("open the data directory", directory_, ENOTDIR);
  take(on_directory_.emplace(directory_));
}

void DirectoryLock::lock_file(FileSystem& files) {
  const std::string path = fs::path(directory_) / file_name;
  if (!files.status(path)) files.open(path, OpenMode::update);
  take(on_file_.emplace(path, os::PathLock::Opening::to_write));
}

void DirectoryLock::take(const os::PathLock& lock) const {
  if (lock.try_take(os::PathLock::Kind::exclusive)) return;
  throw Error("the data directory {} is in use: another Sluice has locked it. Stop that one, or choose another",
              directory_);
}

bool DirectoryLock::is_held(const std::string& directory, FileSystem& files) {
  const std::string path = fs::path(directory) / file_name;
  return !os::PathLock(directory).try_take(os::PathLock::Kind::shared) ||
         (files.status(path) && !os::PathLock(path).try_take(os::PathLock::Kind::shared));
}

}  // namespace sluice::store
