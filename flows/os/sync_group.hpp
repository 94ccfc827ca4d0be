#pragma once

// Makes many new files durable in far less time than a sync of one after another takes.
//
// Usually the files are synced on several threads, so that the disk can serve many with one flush of its cache. For
// many files on a local file system, one syncfs(2) is faster still. That also waits for what other programs have
// written, so it is used only while the kernel holds little such data.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::os {

class KernelFile;

/// Failures throw FileError, after which none of the files may be taken for durable. Not thread-safe.
class SyncGroup {
 public:
  /// `expected` is about how many files will be added. `files` must outlive the group.
  SyncGroup(FileSystem& files, std::size_t expected);
  SyncGroup(const SyncGroup&) = delete;
  SyncGroup& operator=(const SyncGroup&) = delete;
  ~SyncGroup();

  /// Takes a file that is completely written. Add each before the next is opened. It may sync some files early, so as
  /// to keep few open.
  void add(std::unique_ptr<File> file);

  /// Makes the bytes and the status of all files durable, but not their names. Call it once.
  void sync();

 private:
  void sync_each();

  FileSystem& files_;
  const std::size_t expected_;
  const std::size_t max_open_;
  bool is_first_ = true;
  std::vector<std::unique_ptr<File>> open_;

  /// The first file, if its whole file system is to be synced. That reports each failure since this file was opened.
  std::unique_ptr<KernelFile> representative_;
  std::uint64_t device_ = 0;
  std::size_t represented_ = 0;  ///< how many other files it stands for
};

}  // namespace sluice::os
