#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::testing {

/// The real file system, with a hook that runs before each operation and may throw in its place.
class InterceptedFiles : public FileSystem {
 public:
  /// `operation` is the method's name; for one with two paths, `path` is the first.
  std::function<void(std::string_view operation, const std::string& path)> before = [](auto, const auto&) {};

  /// False acts as a file system that cannot tell whether a file has a writer.
  bool grants_leases = true;

  /// A directory for which may_change() says no, even to root.
  std::string read_only_directory;

  /// If set, what space() says.
  std::function<DiskSpace(const std::string& path)> disk;

  /// So that `before` needs no lock, and sees the same order each time.
  bool allows_concurrency() const override { return false; }

  DiskSpace space(const std::string& path) override { return disk ? disk(path) : FileSystem::space(path); }
  std::unique_ptr<File> open(const std::string& path, OpenMode mode) override {
    before("open", path);
    return std::make_unique<Intercepted>(*this, path, FileSystem::open(path, mode));
  }
  std::vector<DirectoryEntry> entries(const std::string& directory) override {
    before("entries", directory);
    return FileSystem::entries(directory);
  }
  bool may_change(const std::string& directory) override {
    return directory != read_only_directory && FileSystem::may_change(directory);
  }
  void sync_directory(const std::string& directory) override {
    before("sync_directory", directory);
    FileSystem::sync_directory(directory);
  }
  void rename(const std::string& from, const std::string& to) override {
    before("rename", from);
    FileSystem::rename(from, to);
  }
  bool rename_unless_taken(const std::string& from, const std::string& to) override {
    before("rename_unless_taken", from);
    return FileSystem::rename_unless_taken(from, to);
  }
  bool link(const std::string& from, const std::string& to) override {
    before("link", from);
    return FileSystem::link(from, to);
  }
  void remove(const std::string& path) override {
    before("remove", path);
    FileSystem::remove(path);
  }

 private:
  class Intercepted : public File {
   public:
    Intercepted(InterceptedFiles& files, std::string path, std::unique_ptr<File> real)
        : files_(files), path_(std::move(path)), real_(std::move(real)) {}

    std::size_t read(std::uint64_t offset, std::span<char> buffer) override { return on("read").read(offset, buffer); }
    void write(std::uint64_t offset, std::string_view bytes) override { on("write").write(offset, bytes); }
    void write_behind(std::uint64_t offset, std::uint64_t length) override { real_->write_behind(offset, length); }
    void sync() override { on("sync").sync(); }
    FileStatus status() override { return real_->status(); }
    Writers writers() override { return files_.grants_leases ? real_->writers() : Writers::unknown; }
    void set_permissions(std::uint32_t permissions) override { on("set_permissions").set_permissions(permissions); }
    void set_owner(std::uint32_t user) override { on("set_owner").set_owner(user); }
    void set_group(std::uint32_t group) override { on("set_group").set_group(group); }
    void set_modified(TimePoint time) override { on("set_modified").set_modified(time); }

   private:
    File& on(std::string_view operation) {
      files_.before(operation, path_);
      return *real_;
    }

    InterceptedFiles& files_;
    std::string path_;
    std::unique_ptr<File> real_;
  };
};

}  // namespace sluice::testing
