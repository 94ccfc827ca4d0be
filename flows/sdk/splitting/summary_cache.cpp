#include <utility>

#include <sluice/flows/sdk/splitting/summary_cache.hpp>

namespace sluice {
namespace {

std::size_t memory_of(const ScanSummary& summary) {
  constexpr std::size_t map_node_bytes = 96;
  return map_node_bytes + summary.size() * sizeof(ScanSummary::value_type);
}

}  // namespace

SummaryCache::FileSummaries* SummaryCache::find(const std::shared_ptr<const ContentFile>& file,
                                                std::string_view format) {
  const auto found = files_.find(file);
  return found != files_.end() && found->second.format == format ? &found->second : nullptr;
}

void SummaryCache::forget_unused_files() {
  std::erase_if(files_, [&](const auto& file) {
    if (!file.first.expired()) return file.second.by_offset.empty();
    for (const auto& [offset, summary] : file.second.by_offset) bytes_ -= memory_of(summary);
    return true;
  });
}

void SummaryCache::put(const std::shared_ptr<const ContentFile>& file, std::string_view format, std::uint64_t offset,
                       const ScanSummary& summary) {
  const std::lock_guard lock(mutex_);
  if (!files_.contains(file)) {
    forget_unused_files();
    files_.emplace(file, FileSummaries{std::string(format)});
  }
  FileSummaries* known = find(file, format);
  if (known == nullptr || bytes_ + memory_of(summary) > max_bytes_) return;
  if (known->by_offset.try_emplace(offset, summary).second) bytes_ += memory_of(summary);
}

std::optional<std::uint64_t> SummaryCache::next_offset(const std::shared_ptr<const ContentFile>& file,
                                                       std::string_view format, std::uint64_t offset) {
  const std::lock_guard lock(mutex_);
  const FileSummaries* known = find(file, format);
  if (known == nullptr) return std::nullopt;
  const auto next = known->by_offset.lower_bound(offset);
  return next != known->by_offset.end() ? std::optional(next->first) : std::nullopt;
}

std::optional<ScanSummary> SummaryCache::take(const std::shared_ptr<const ContentFile>& file, std::string_view format,
                                              std::uint64_t offset) {
  const std::lock_guard lock(mutex_);
  FileSummaries* known = find(file, format);
  if (known == nullptr) return std::nullopt;
  auto node = known->by_offset.extract(offset);
  if (node.empty()) return std::nullopt;
  bytes_ -= memory_of(node.mapped());
  return std::move(node.mapped());
}

}  // namespace sluice
