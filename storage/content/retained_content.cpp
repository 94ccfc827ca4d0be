#include <algorithm>

#include <sluice/flows/base/assert.hpp>
#include <sluice/storage/content/retained_content.hpp>

namespace sluice::content {
namespace {

std::uint64_t whole_blocks(std::uint64_t bytes) { return (bytes + block_bytes - 1) / block_bytes * block_bytes; }

}  // namespace

RetainedContent::RetainedContent(const std::vector<ContentDirectory>& directories, FileSystem& files,
                                 const std::optional<Settings::Provenance>& limits)
    : files_(files), limits_(limits) {
  for (const ContentDirectory& directory : directories) {
    for (const ContentLocation& location : list_content(files, directory.retained())) {
      // The move into the directory was the last change of the file's status.
      if (const auto status = files.status(location.path())) add({location, status->size}, status->changed);
    }
  }
  std::ranges::sort(kept_, {}, [](const Kept& kept) { return std::pair(kept.since, kept.file.location.name.id); });
}

void RetainedContent::add(SizedContent file, TimePoint since) {
  const std::lock_guard lock(mutex_);
  file.bytes = whole_blocks(file.bytes);
  bytes_ += file.bytes;
  kept_.push_back({std::move(file), since});
}

bool RetainedContent::take(const SizedContent& file, TimePoint now) {
  if (!limits_ || !limits_->enabled || limits_->content_age <= Duration::zero()) return false;
  const std::uint64_t size = whole_blocks(file.bytes);
  if (size == 0 || size > limits_->content_size.bytes) return false;
  while (bytes() + size > limits_->content_size.bytes && drop_oldest()) {
  }

  const ContentLocation target{file.location.directory.retained(), file.location.name};
  try {
    if (!files_.status(target.directory.path)) files_.make_directories(target.directory.path);
    files_.remove(target.path());  // it may be a second name of this very file, and then a rename would do nothing
    files_.rename(file.location.path(), target.path());
  } catch (const FileError&) {
    return false;
  }
  add({target, size}, now);
  return true;
}

std::optional<TimePoint> RetainedContent::expire(TimePoint now) {
  if (!limits_) return std::nullopt;
  for (;; drop_oldest()) {
    const std::lock_guard lock(mutex_);
    if (kept_.empty()) return std::nullopt;
    const TimePoint due = kept_.front().since + limits_->content_age;
    if (limits_->enabled && bytes_ <= limits_->content_size.bytes && due > now) return due;
  }
}

bool RetainedContent::drop_oldest(std::optional<std::uint64_t> device) {
  std::unique_lock lock(mutex_);
  const auto oldest = std::ranges::find_if(
      kept_, [&](const Kept& kept) { return !device || kept.file.location.directory.device == device; });
  if (oldest == kept_.end()) return false;
  const std::string path = oldest->file.location.path();
  SLUICE_ASSERT(bytes_ >= oldest->file.bytes);
  bytes_ -= oldest->file.bytes;
  kept_.erase(oldest);
  lock.unlock();
  files_.remove(path);
  return true;
}

std::uint64_t RetainedContent::last_id() const {
  const std::lock_guard lock(mutex_);
  std::uint64_t last = 0;
  for (const Kept& kept : kept_) last = std::max(last, kept.file.location.name.id);
  return last;
}

std::uint64_t RetainedContent::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

}  // namespace sluice::content
