#pragma once

// Writing a small file so that a reader, or the next start after a crash, finds either all of the old bytes or all of
// the new ones: write a temporary file, sync it, rename it over the old one, and sync the directory.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::os {

struct AtomicWriteOptions {
  struct Owner {
    std::uint32_t user = 0;
    std::uint32_t group = 0;
  };

  /// In the file's directory. A fixed name suits a writer that holds a lock, since the next write then removes what a
  /// crash has left. If it is empty, the name is `.sluice-` and a uuid.
  std::string temporary_path;
  /// With these, only the writer can read the file until they are set. Without, the umask decides.
  std::optional<std::uint32_t> permissions;
  /// The user and the group are each set where this process is allowed to.
  std::optional<Owner> owner;
};

/// An atomic write in two stages, for a caller that must prepare several files before it changes any. A symbolic link
/// at `path` is replaced, not followed. Failures throw FileError. Not thread-safe.
class FileReplacement {
 public:
  /// Writes and syncs the temporary file. `files` must outlive the object.
  FileReplacement(FileSystem& files, std::string path, std::string_view bytes, const AtomicWriteOptions& options = {});
  FileReplacement(const FileReplacement&) = delete;
  FileReplacement& operator=(const FileReplacement&) = delete;

  /// Removes the temporary file, unless it has been put in place.
  ~FileReplacement();

  /// Call it once. The new file is durable when it returns.
  void put_in_place();

 private:
  void discard() noexcept;

  FileSystem& files_;
  std::string path_;
  std::string temporary_path_;
  bool is_renamed_ = false;
};

/// Both stages at once.
void write_atomically(FileSystem& files, std::string path, std::string_view bytes,
                      const AtomicWriteOptions& options = {});

}  // namespace sluice::os
