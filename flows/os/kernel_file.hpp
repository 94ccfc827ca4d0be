#pragma once

// The implementation of File on Linux system calls, and two wrappers for code that makes such calls itself.

#include <cerrno>
#include <optional>
#include <string>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::os {

/// Repeats a system call that a signal has interrupted.
template <class Call>
auto retry_on_eintr(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

/// statx(2). Nothing if it fails, and errno then says why.
std::optional<FileStatus> kernel_status(int directory, const char* path, int flags);

/// A file descriptor: what FileSystem::open() returns.
class KernelFile final : public File {
 public:
  /// `flags` and `permissions` are those of open(2).
  KernelFile(std::string path, int flags, unsigned permissions = 0);
  KernelFile(const KernelFile&) = delete;
  KernelFile& operator=(const KernelFile&) = delete;
  ~KernelFile() override;

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override;
  void write(std::uint64_t offset, std::string_view bytes) override;
  void write_behind(std::uint64_t offset, std::uint64_t length) override;
  void sync() override;
  FileStatus status() override;
  Writers writers() override;
  void set_permissions(std::uint32_t permissions) override;
  void set_owner(std::uint32_t user) override;
  void set_group(std::uint32_t group) override;
  void set_modified(TimePoint time) override;

  /// Whether it is certain that the file is open nowhere else, in this process or another.
  bool is_open_only_here();

  /// Whether sync_file_system() is as safe here as a sync of each file: it reaches the disk, and reports failures.
  bool can_sync_file_system() const;
  void sync_file_system();

  /// Makes this file share all the blocks of another. Returns false if the file system cannot, or they are on two.
  bool clone_from(const KernelFile& source);

  void truncate(std::uint64_t size);
  void reserve(std::uint64_t offset, std::uint64_t bytes);

 private:
  /// Throws if a system call returned a negative number.
  void require(long result, std::string_view action) const;

  std::string path_;
  int descriptor_;
};

}  // namespace sluice::os
