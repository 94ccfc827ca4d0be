#include <cerrno>
#include <filesystem>
#include <optional>

#include <unistd.h>

#include <sluice/storage/store/data_directory.hpp>
#include <sluice/storage/store/owned_files.hpp>

namespace sluice::store {
namespace {

namespace fs = std::filesystem;

/// Nothing unless this is root and the owner is not. A volume may be root's and hold the files of another user.
std::optional<FileStatus> other_owner(const std::string& data_directory, FileSystem& files) {
  if (geteuid() != 0) return std::nullopt;
  for (const fs::path& path : {fs::path(data_directory) / marker_name, fs::path(data_directory)}) {
    if (const auto status = files.status(path); status && status->owner != 0) return status;
  }
  return std::nullopt;
}

/// Where root may not do this, as on a share that maps it to another user, the file stays as it is.
bool is_forbidden(int code) { return code == EPERM || code == EINVAL || code == EOPNOTSUPP; }

void give(const std::string& path, const FileStatus& owner) {
  if (lchown(path.c_str(), owner.owner, owner.group) != 0 && !is_forbidden(errno)) {
    throw FileError("set the owner of", path, errno);
  }
}

/// It changes the owner only of what it has just created, never of what a name that was there leads to.
class OwnedFiles final : public FileSystem {
 public:
  OwnedFiles(FileSystem& files, const FileStatus& owner) : files_(files), owner_(owner) {}

  std::unique_ptr<File> open(const std::string& path, OpenMode mode) override {
    if (mode == OpenMode::read || (mode == OpenMode::update && link_status(path))) return files_.open(path, mode);
    std::unique_ptr<File> file = files_.open(path, mode == OpenMode::update ? OpenMode::create : mode);
    try {
      file->set_group(owner_.group);
      file->set_owner(owner_.owner);
    } catch (const FileError& error) {
      if (!is_forbidden(error.code())) throw;
    }
    return file;
  }

  bool reserve(const std::string& path, std::uint64_t offset, std::uint64_t bytes) override {
    try {
      if (!link_status(path)) open(path, OpenMode::create_private);
    } catch (const FileError& error) {
      if (error.code() != ENOSPC && error.code() != EDQUOT) throw;
      return false;
    }
    return files_.reserve(path, offset, bytes);
  }

  void make_directories(const std::string& directory) override {
    fs::path reached;
    for (const fs::path& name : fs::path(directory)) {
      reached /= name;
      if (status(reached)) continue;
      files_.make_directories(reached);
      give(reached, owner_);
    }
  }

  bool allows_concurrency() const override { return files_.allows_concurrency(); }
  std::optional<FileStatus> status(const std::string& path) override { return files_.status(path); }
  std::optional<FileStatus> link_status(const std::string& path) override { return files_.link_status(path); }
  std::vector<DirectoryEntry> entries(const std::string& directory) override { return files_.entries(directory); }
  bool may_change(const std::string& directory) override { return files_.may_change(directory); }
  DiskSpace space(const std::string& path) override { return files_.space(path); }
  void sync_directory(const std::string& directory) override { files_.sync_directory(directory); }
  void rename(const std::string& from, const std::string& to) override { files_.rename(from, to); }
  bool rename_unless_taken(const std::string& from, const std::string& to) override {
    return files_.rename_unless_taken(from, to);
  }
  bool link(const std::string& from, const std::string& to) override { return files_.link(from, to); }
  void remove(const std::string& path) override { files_.remove(path); }
  void remove_gradually(const std::string& path, std::stop_token stop) override {
    files_.remove_gradually(path, std::move(stop));
  }

 private:
  FileSystem& files_;
  const FileStatus owner_;
};

}  // namespace

std::shared_ptr<FileSystem> files_for_owner_of(const std::string& data_directory, FileSystem& files) {
  if (const auto owner = other_owner(data_directory, files)) return std::make_shared<OwnedFiles>(files, *owner);
  return {std::shared_ptr<void>(), &files};
}

void give_to_owner_of(const std::string& data_directory, const std::string& path, FileSystem& files) {
  if (const auto owner = other_owner(data_directory, files)) give(path, *owner);
}

}  // namespace sluice::store
