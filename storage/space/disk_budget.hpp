#pragma once

// Decides who may use the free disk space. There are four rules, from the first that applies to the last:
//
// 1. Whoever writes content leaves space for the flowfiles that are queued downstream, since those may grow. So on a
//    small disk the end of the flow runs first, and frees the space that the beginning needs.
// 2. Sources do not use a disk's reserve. The rest of the flow may use it, to drain.
// 3. No content is written to the last few megabytes, which are for commits.
// 4. If another program takes even those, a ballast file is deleted.
//
// Retained content is deleted before any of these rules makes a writer wait.

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/model/no_room.hpp>
#include <sluice/storage/content/retained_content.hpp>
#include <sluice/storage/metadata/database.hpp>

namespace sluice::space {

/// The bytes of a disk that sources may not use. `setting` is Settings::disk_reserve.
std::uint64_t disk_reserve(std::optional<ByteSize> setting, const DiskSpace& space);

/// `content` and `retained` must outlive it. Thread-safe. Failures throw FileError.
class DiskBudget {
 public:
  DiskBudget(const std::string& metadata_path, const content::ContentStore& content, content::RetainedContent& retained,
             const Settings& settings);

  /// Call it after construction, and after each commit.
  void record_metadata_size(const metadata::Database::Size& metadata);

  /// Deletes retained content until `bytes` more fit or none is left, and deletes or restores the ballast.
  void free_up(std::uint64_t bytes);

  /// Why the request does not fit, or nothing if it does. The text stays the same for as long as the cause does.
  std::optional<std::string> shortage(const SpaceRequest& request) const;

  /// How much content a processor could write to the emptiest disk, as of the last free_up() or shortage().
  std::uint64_t free_space() const { return free_space_; }

  /// The most that one processor run should write, unless a single flowfile is larger.
  std::uint64_t space_for_one_run() const { return free_space_ / 32 + 1; }

  /// Like free_space(), but for one directory, and measured now.
  std::uint64_t free_space_in(const content::ContentDirectory& directory) const;

  /// Whether live content is so large, compared with free_space() or the budget, that a backlog could make a writer
  /// wait. It makes no system call.
  bool is_tight() const;

  /// Records that a processor was refused this much space.
  void record_refused_bytes(std::uint64_t bytes) { refused_bytes_ = bytes; }

  /// Whether content could use more space on this device than is free: to be copied once, or for a refused output.
  bool needs_space_on(std::uint64_t device) const;

  /// The next content directory, round robin, that has space for `bytes`. If none has, the one with the most free.
  const content::ContentDirectory& next_directory(std::uint64_t bytes);

 private:
  struct Disk {
    std::string path;
    std::uint64_t device = 0;
    bool has_ballast = false;
  };

  /// The free space beyond the reserve, which may be negative.
  std::int64_t free_beyond_reserve(const std::string& path, std::uint64_t reusable = 0) const;
  std::uint64_t live_bytes() const { return metadata_used_ + content_.live_bytes(); }
  bool is_over_budget() const { return limit_.bytes > 0 && live_bytes() > limit_.bytes; }
  DiskSpace update_ballast(Disk& disk);
  bool holds_content(std::uint64_t device) const;
  std::uint64_t record_free_space(std::uint64_t most_free) const;
  std::optional<std::string> reserve_shortage(std::uint64_t bytes) const;
  std::optional<std::string> content_shortage(const SpaceRequest& request) const;

  const content::ContentStore& content_;
  content::RetainedContent& retained_;
  FileSystem& files_;
  const ByteSize limit_;
  const std::optional<ByteSize> reserve_;

  std::mutex ballast_mutex_;
  std::vector<Disk> disks_;  ///< the metadata's first
  std::atomic<std::uint64_t> metadata_used_ = 0;
  std::atomic<std::uint64_t> metadata_reusable_ = 0;
  mutable std::atomic<std::uint64_t> free_space_ = 0;
  mutable std::atomic<std::uint64_t> refused_bytes_ = 0;
  std::atomic<std::size_t> next_directory_ = 0;
};

}  // namespace sluice::space
