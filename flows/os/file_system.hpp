#pragma once

// Files and directories behind an interface, so that tests can inject faults and record the order of syncs.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/base/units.hpp>

namespace sluice {

class Executor;

/// A system call failed. The message names the action, the path and the cause.
class FileError : public Error {
 public:
  FileError(std::string_view action, std::string_view path, int code);

  /// The value of errno.
  int code() const { return code_; }

  /// The file at fault.
  const std::string& path() const { return path_; }

  /// Whether the device or the machine is full or broken, so that any other file would have fared the same.
  bool is_outage() const;

 private:
  std::string path_;
  int code_;
};

enum class FileKind { regular, directory, link, other };

struct FileStatus {
  FileKind kind = FileKind::other;
  std::uint64_t size = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint32_t links = 0;
  std::uint32_t permissions = 0;
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
  TimePoint created;  ///< the modification time, where the file system keeps no birth time
  TimePoint modified;
  TimePoint changed;
  TimePoint accessed;

  bool is_same_file(const FileStatus& other) const { return device == other.device && inode == other.inode; }

  /// The same file, and as far as size and time can tell, with the same bytes.
  bool is_same_version(const FileStatus& other) const {
    return is_same_file(other) && size == other.size && modified == other.modified;
  }
};

struct DirectoryEntry {
  std::string name;
  FileKind kind = FileKind::other;  ///< of the entry itself, not of a link's target
};

struct DiskSpace {
  std::uint64_t total = 0;  ///< zero if the file system does not say
  std::uint64_t free = 0;   ///< for an ordinary user
};

/// Whether any process has a file open for writing. The kernel tells only the file's owner and root, and knows nothing
/// of other machines.
enum class Writers { none, some, unknown };

/// An open file, closed with the object. Reads and writes may come from several threads. Failures throw FileError.
class File {
 public:
  virtual ~File() = default;

  /// Fills the buffer, and returns less only at the end of the file.
  virtual std::size_t read(std::uint64_t offset, std::span<char> buffer) = 0;
  virtual void write(std::uint64_t offset, std::string_view bytes) = 0;

  /// For one who writes a large file from start to end, after each piece: starts the piece on its way to the disk, and
  /// waits if too much before it is still not there. That keeps the final sync() short, but does not replace it.
  virtual void write_behind(std::uint64_t offset, std::uint64_t length) = 0;

  virtual void sync() = 0;
  virtual FileStatus status() = 0;

  /// For a regular file that is open for reading.
  virtual Writers writers() = 0;

  virtual void set_permissions(std::uint32_t permissions) = 0;
  virtual void set_owner(std::uint32_t user) = 0;
  virtual void set_group(std::uint32_t group) = 0;
  virtual void set_modified(TimePoint time) = 0;
};

enum class OpenMode {
  read,            ///< never waits, be it for a pipe's other end or for another's lease
  create,          ///< a new file for reading and writing; fails if the name exists
  create_private,  ///< the same, and only the owner may read it
  update,          ///< for reading and writing; created if it is missing
};

/// Every file operation of the engine and its processors, except LMDB's own. This class calls the kernel; tests
/// override it to inject faults. Safe to use from any thread. Failures throw FileError.
class FileSystem {
 public:
  FileSystem();
  virtual ~FileSystem() = default;

  /// Calls `operation` for each number below `count`, several at a time. It is for calls that wait for the disk, such
  /// as syncs. If some throw, the rest still run, and it then throws what the lowest number threw.
  void concurrently(std::size_t count, const std::function<void(std::size_t)>& operation);

  /// If not, concurrently() makes its calls in order, on the caller's thread.
  virtual bool allows_concurrency() const { return true; }

  virtual std::unique_ptr<File> open(const std::string& path, OpenMode mode);

  /// Follows links. Nothing if there is no such file.
  virtual std::optional<FileStatus> status(const std::string& path);

  /// The same, but of a link itself.
  virtual std::optional<FileStatus> link_status(const std::string& path);

  /// What a directory holds, in no order.
  virtual std::vector<DirectoryEntry> entries(const std::string& directory);

  /// The names of entries().
  std::vector<std::string> list(const std::string& directory);

  /// Whether this process may add and remove names in the directory.
  virtual bool may_change(const std::string& directory);

  /// Of the file system that holds the path.
  virtual DiskSpace space(const std::string& path);

  /// Sets room aside for a range of a file, which it creates if need be, without changing the file's size.
  /// Returns false if there is no room, or no way to do that.
  virtual bool reserve(const std::string& path, std::uint64_t offset, std::uint64_t bytes);

  /// Creates what is missing of the path, durably.
  virtual void make_directories(const std::string& directory);
  virtual void sync_directory(const std::string& directory);

  /// Replaces `to` atomically if it exists.
  virtual void rename(const std::string& from, const std::string& to);

  /// Returns false, and changes nothing, if `to` exists. No one else may be using the name `from`.
  virtual bool rename_unless_taken(const std::string& from, const std::string& to);

  /// Gives the file a second name. Returns false where no link can be made, such as across file systems.
  /// A symbolic link is not followed.
  virtual bool link(const std::string& from, const std::string& to);

  /// A missing file is no error.
  virtual void remove(const std::string& path);

  /// Like remove(), but frees a large file that no one else can see in steps, and leaves the rest when asked to stop.
  virtual void remove_gradually(const std::string& path, std::stop_token stop);

 private:
  std::shared_ptr<Executor> threads_;
};

}  // namespace sluice
