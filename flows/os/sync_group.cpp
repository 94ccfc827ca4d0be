#include <algorithm>
#include <fstream>
#include <limits>
#include <utility>

#include <sluice/flows/os/descriptor_limit.hpp>
#include <sluice/flows/os/kernel_file.hpp>
#include <sluice/flows/os/sync_group.hpp>

namespace sluice::os {
namespace {

constexpr std::size_t share_of_descriptors = 32;
constexpr std::size_t most_open_files = 128;

constexpr std::size_t least_files_for_syncfs = 16;

/// A disk writes about this much in the time that the sync of one small file takes.
constexpr std::uint64_t bytes_per_file_sync = kibibytes(256).bytes;

/// What all programs have written that is not yet on a disk. The largest number if the kernel does not say.
std::uint64_t unwritten_bytes() {
  std::ifstream figures("/proc/meminfo");
  std::uint64_t dirty = 0;
  std::string name;
  for (std::uint64_t count = 0; figures >> name >> count;) {
    if (name == "Dirty:") dirty = count;
    if (name == "Writeback:") return kibibytes(dirty + count).bytes;
    figures.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return UINT64_MAX;
}

}  // namespace

SyncGroup::SyncGroup(FileSystem& files, std::size_t expected)
    : files_(files),
      expected_(expected),
      max_open_(std::min(most_open_files, descriptor_limit() / share_of_descriptors)) {}

SyncGroup::~SyncGroup() = default;

void SyncGroup::add(std::unique_ptr<File> file) {
  if (std::exchange(is_first_, false) && expected_ >= least_files_for_syncfs) {
    auto* const real = dynamic_cast<KernelFile*>(file.get());
    if (real != nullptr && real->can_sync_file_system() && unwritten_bytes() / bytes_per_file_sync <= expected_) {
      device_ = real->status().device;
      representative_.reset(static_cast<KernelFile*>(file.release()));
      return;
    }
  }
  if (representative_ && file->status().device == device_) {
    ++represented_;
    return;
  }
  file->write_behind(0, 0);  // no length means all of it
  open_.push_back(std::move(file));
  if (open_.size() >= max_open_) sync_each();
}

void SyncGroup::sync_each() {
  const std::vector<std::unique_ptr<File>> all = std::exchange(open_, {});
  files_.concurrently(all.size(), [&](std::size_t index) { all[index]->sync(); });
}

void SyncGroup::sync() {
  sync_each();
  if (!representative_) return;
  if (represented_ > 0) representative_->sync_file_system();
  // Without a journal, ext4's syncfs() writes the last inodes after it has flushed the disk's cache. This flushes
  // again.
  representative_->sync();
}

}  // namespace sluice::os
