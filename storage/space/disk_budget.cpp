#include <algorithm>
#include <limits>

#include <sluice/flows/base/assert.hpp>
#include <sluice/storage/space/disk_budget.hpp>

namespace sluice::space {
namespace {

constexpr std::uint64_t max_ballast = mebibytes(4).bytes;
constexpr std::uint64_t largest_default_reserve = gibibytes(1).bytes;

/// A writer leaves this many times its backlog free. So what one processor writes ahead of the next takes at most a
/// ninth of the space.
constexpr std::uint64_t space_for_each_queued_byte = 8;

/// Flowfiles grow one at a time. So on a large disk it is enough to leave room for one of them to grow this many times.
constexpr std::uint64_t expected_growth = 100;

/// For a disk that does not report its size.
constexpr std::uint64_t boundless = std::numeric_limits<std::uint64_t>::max() / 4;

std::uint64_t ballast_of(const DiskSpace& space) { return std::min(max_ballast, space.total / 32); }

/// Half of the ballast's size stays free for the commits.
std::uint64_t free_for_content(const DiskSpace& space) {
  return space.total == 0 ? boundless : space.free - std::min(space.free, ballast_of(space) / 2);
}

std::uint64_t space_to_leave_for(const Backlog& backlog) {
  const std::uint64_t for_one = backlog.may_grow
                                    ? std::max(largest_default_reserve, expected_growth * backlog.flowfile_bytes)
                                    : 2 * backlog.flowfile_bytes;
  return std::min(space_for_each_queued_byte * backlog.bytes, for_one);
}

std::int64_t as_signed(std::uint64_t bytes) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, std::numeric_limits<std::int64_t>::max()));
}

}  // namespace

DiskBudget::DiskBudget(const std::string& metadata_path, const content::ContentStore& content,
                       content::RetainedContent& retained, const Settings& settings)
    : content_(content),
      retained_(retained),
      files_(content.files()),
      limit_(settings.disk),
      reserve_(settings.disk_reserve) {
  SLUICE_ASSERT(!content.directories().empty());
  disks_.push_back({metadata_path, files_.status(metadata_path).value_or(FileStatus{}).device});
  for (const content::ContentDirectory& directory : content.directories()) {
    if (std::ranges::find(disks_, directory.device, &Disk::device) != disks_.end()) continue;
    disks_.push_back({directory.path, directory.device});
  }
}

void DiskBudget::record_metadata_size(const metadata::Database::Size& metadata) {
  metadata_used_ = metadata.used;
  metadata_reusable_ = metadata.reusable;
}

std::uint64_t disk_reserve(std::optional<ByteSize> setting, const DiskSpace& space) {
  return setting ? setting->bytes : std::min(largest_default_reserve, space.total / 10);
}

std::int64_t DiskBudget::free_beyond_reserve(const std::string& path, std::uint64_t reusable) const {
  const DiskSpace space = files_.space(path);
  if (space.total == 0) return std::numeric_limits<std::int64_t>::max();
  const std::uint64_t reserve = disk_reserve(reserve_, space);
  return as_signed(space.free + std::min(reusable, reserve)) - as_signed(reserve);
}

void DiskBudget::free_up(std::uint64_t bytes) {
  while (limit_.bytes > 0 && live_bytes() + retained_.bytes() + bytes > limit_.bytes && retained_.drop_oldest()) {
  }
  std::uint64_t most_free = 0;
  for (Disk& disk : disks_) {
    // A sink may copy live content to this disk, and cannot ask for the room.
    while (retained_.bytes() > 0 && free_beyond_reserve(disk.path) <= as_signed(bytes + content_.live_bytes()) &&
           retained_.drop_oldest(disk.device)) {
    }
    const DiskSpace space = update_ballast(disk);
    if (holds_content(disk.device)) most_free = std::max(most_free, free_for_content(space));
  }
  record_free_space(most_free);
}

/// Returns the disk's space afterwards.
DiskSpace DiskBudget::update_ballast(Disk& disk) {
  const std::lock_guard lock(ballast_mutex_);
  const DiskSpace space = files_.space(disk.path);
  const std::uint64_t ballast = ballast_of(space);
  if (space.free < ballast) {
    files_.remove(disk.path + "/ballast");
    disk.has_ballast = false;
  } else if (!disk.has_ballast && ballast > 0 && space.free > 3 * ballast) {
    files_.reserve(disk.path + "/ballast", 0, ballast);
    disk.has_ballast = true;
  } else {
    return space;
  }
  return files_.space(disk.path);
}

bool DiskBudget::holds_content(std::uint64_t device) const {
  return std::ranges::count(content_.directories(), device, &content::ContentDirectory::device) > 0;
}

std::uint64_t DiskBudget::record_free_space(std::uint64_t most_free) const {
  const std::uint64_t space_left = most_free + retained_.bytes();
  if (space_left >= refused_bytes_) refused_bytes_ = 0;
  return free_space_ = space_left;
}

std::uint64_t DiskBudget::free_space_in(const content::ContentDirectory& directory) const {
  return free_for_content(files_.space(directory.path));
}

bool DiskBudget::is_tight() const {
  return content_.live_bytes() * space_for_each_queued_byte >= free_space_ || is_over_budget();
}

bool DiskBudget::needs_space_on(std::uint64_t device) const {
  return holds_content(device) && std::max<std::uint64_t>(content_.live_bytes(), refused_bytes_) > free_space_;
}

std::optional<std::string> DiskBudget::shortage(const SpaceRequest& request) const {
  const bool is_far_ahead = request.may_use_reserve && request.backlog.bytes > limit_.bytes / 4;
  if ((request.begins_batch || is_far_ahead) && is_over_budget()) {
    return fmt::format(
        "the disk budget of {} is spent: drain the flow or its dead letters, or raise the setting `disk`",
        to_text(limit_));
  }
  if (!request.may_use_reserve) {
    if (auto reason = reserve_shortage(request.bytes); reason || request.backlog.bytes == 0 || !is_tight())
      return reason;
  }
  return content_shortage(request);
}

std::optional<std::string> DiskBudget::content_shortage(const SpaceRequest& request) const {
  std::uint64_t most_free = 0;
  for (const content::ContentDirectory& directory : content_.directories())
    most_free = std::max(most_free, free_space_in(directory));
  const std::uint64_t space_left = record_free_space(most_free);
  const std::string& path = content_.directories().front().path;
  if (space_left < request.bytes) {
    return fmt::format("the disk of {} has no room for an output of {} or more: free some space, or add a disk", path,
                       to_text(ByteSize{request.bytes}));
  }
  if (space_left >= request.bytes + space_to_leave_for(request.backlog)) return std::nullopt;
  return fmt::format(
      "the disk of {} has only the room left that the flowfiles queued further on may need: let those go on, or free "
      "some space",
      path);
}

std::optional<std::string> DiskBudget::reserve_shortage(std::uint64_t bytes) const {
  // The database's free pages serve draining as well as free space does, and they never become free space.
  const auto has_space = [&](const std::string& path, std::uint64_t device, std::uint64_t wanted) {
    return free_beyond_reserve(path, device == disks_.front().device ? metadata_reusable_.load() : 0) >
           as_signed(wanted);
  };
  const auto is_full = [&](const std::string& path) {
    return fmt::format("the disk of {} is full, but for its reserve of {}: drain the flow, or free some space", path,
                       to_text(ByteSize{disk_reserve(reserve_, files_.space(path))}));
  };
  if (!has_space(disks_.front().path, disks_.front().device, 0)) return is_full(disks_.front().path);
  const std::vector<content::ContentDirectory>& directories = content_.directories();
  for (const content::ContentDirectory& directory : directories) {
    if (has_space(directory.path, directory.device, bytes)) return std::nullopt;
  }
  const content::ContentDirectory& first = directories.front();
  if (!has_space(first.path, first.device, 0)) return is_full(first.path);
  return fmt::format("the disk of {} is too full for the next input, of {}: drain the flow, or free some space",
                     first.path, to_text(ByteSize{bytes}));
}

const content::ContentDirectory& DiskBudget::next_directory(std::uint64_t bytes) {
  const std::vector<content::ContentDirectory>& directories = content_.directories();
  if (directories.size() == 1) return directories.front();
  for (std::size_t tried = 0, first = next_directory_++; tried < directories.size(); ++tried) {
    const content::ContentDirectory& directory = directories[(first + tried) % directories.size()];
    if (free_beyond_reserve(directory.path) > as_signed(bytes)) return directory;
  }
  return *std::ranges::max_element(directories, {}, [&](const auto& it) { return files_.space(it.path).free; });
}

}  // namespace sluice::space
