#pragma once

// Room on the disks, in four layers.
//
// 1. Whoever writes content leaves room for the flowfiles that are queued after it, since those may grow. So on a small
//    disk the end of the flow goes first, and frees the room that the beginning needs.
// 2. Sources stay out of a disk's reserve. The rest of the flow may use that, to drain.
// 3. No content is written to the last few megabytes, which are for the commits.
// 4. When someone else takes even those, a ballast file is given up.
//
// Retained content gives way before any of this is felt.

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

/// Thread-safe. Failures throw FileError.
class DiskBudget {
 public:
  DiskBudget(const std::string& metadata_path, const content::ContentStore& content, content::RetainedContent& retained,
             const Settings& settings);

  /// Call it after each commit.
  void record_metadata_size(const metadata::Database::Size& metadata);

  /// Drops retained content until `bytes` more fit or none is left, and sheds or restores the ballast.
  void free_up(std::uint64_t bytes);

  /// Why there is no room for this, if so. The text stays the same for as long as the cause does.
  std::optional<std::string> shortage(const SpaceRequest& intake) const;

  /// How much content a processor could write to the emptiest disk, as of the last give_way() or shortage().
  std::uint64_t free_space() const { return room_; }

  /// How much one run should make at most, unless one flowfile is larger.
  std::uint64_t space_for_one_run() const { return room_ / 32 + 1; }

  /// The same as room() for one directory, now.
  std::uint64_t free_space_in(const content::ContentDirectory& directory) const;

  /// Whether live content is large enough, beside room() or the budget, for a backlog to hold up a writer. It makes no
  /// system call.
  bool is_tight() const;

  /// Notes that a processor was refused this much.
  void record_refused_bytes(std::uint64_t bytes) { wanted_ = bytes; }

  /// Whether content has a use for more room on this device than it has: to be copied once, or for a refused output.
  bool needs_space_on(std::uint64_t device) const;

  /// The content directory whose turn it is among those with room for `bytes`, or else the one with the most free.
  const content::ContentDirectory& next_directory(std::uint64_t bytes);

 private:
  struct Disk {
    std::string path;
    std::uint64_t device = 0;
    bool has_ballast = false;
  };

  /// What is free beyond the reserve, which may be less than nothing.
  std::int64_t room_in(const std::string& path, std::uint64_t reusable = 0) const;
  std::uint64_t live_bytes() const { return metadata_used_ + content_.live_bytes(); }
  bool is_spent() const { return limit_.bytes > 0 && live_bytes() > limit_.bytes; }
  DiskSpace tend_ballast(Disk& disk);
  bool holds_content(std::uint64_t device) const;
  std::uint64_t note_room(std::uint64_t most_free) const;
  std::optional<std::string> reserve_shortage(std::uint64_t bytes) const;
  std::optional<std::string> content_shortage(const SpaceRequest& intake) const;

  const content::ContentStore& content_;
  content::RetainedContent& retained_;
  FileSystem& files_;
  const ByteSize limit_;
  const std::optional<ByteSize> reserve_;

  std::mutex ballast_mutex_;
  std::vector<Disk> disks_;  ///< the metadata's first
  std::atomic<std::uint64_t> metadata_used_ = 0;
  std::atomic<std::uint64_t> metadata_reusable_ = 0;
  mutable std::atomic<std::uint64_t> room_ = 0;
  mutable std::atomic<std::uint64_t> wanted_ = 0;
  std::atomic<std::size_t> turn_ = 0;
};

}  // namespace sluice::space
