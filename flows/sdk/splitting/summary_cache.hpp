#pragma once

// Large files are often split twice: into chunks, and each chunk into records. The first splitter leaves the summaries
// of what it has scanned here, so that the second need not read those bytes again.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/model/content.hpp>
#include <sluice/flows/sdk/splitting/splitter.hpp>

namespace sluice {

/// Summaries by content file and offset, each of the same number of bytes. When it is full it takes no more, since the
/// oldest are needed first. Thread-safe.
class SummaryCache {
 public:
  explicit SummaryCache(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// `format` is BoundaryFinder::summary_format().
  void put(const std::shared_ptr<const ContentFile>& file, std::string_view format, std::uint64_t offset,
           const ScanSummary& summary);

  /// The first offset, from `offset` on, for which it has a summary.
  std::optional<std::uint64_t> next_offset(const std::shared_ptr<const ContentFile>& file, std::string_view format,
                                           std::uint64_t offset);

  /// Removes the summary, if it has it.
  std::optional<ScanSummary> take(const std::shared_ptr<const ContentFile>& file, std::string_view format,
                                  std::uint64_t offset);

 private:
  struct FileSummaries {
    std::string format;
    std::map<std::uint64_t, ScanSummary> by_offset;
  };

  FileSummaries* find(const std::shared_ptr<const ContentFile>& file, std::string_view format);
  void forget_unused_files();

  const std::size_t max_bytes_;
  std::mutex mutex_;
  std::map<std::weak_ptr<const ContentFile>, FileSummaries, std::owner_less<>> files_;
  std::size_t bytes_ = 0;
};

}  // namespace sluice
