#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include <sluice/flows/session/flow.hpp>
#include <sluice/storage/content/content_store.hpp>

namespace sluice::content {

/// The content archive: files that no flowfile needs, kept for provenance within a size and an age. Thread-safe.
class RetainedContent {
 public:
  /// Without `limits`, as for a command that has no flow, it accepts no more files and expires none.
  RetainedContent(const std::vector<ContentDirectory>& directories, FileSystem& files,
                  const std::optional<Settings::Provenance>& limits);

  /// Moves the file in, or returns false if it may not be kept.
  bool take(const SizedContent& file, TimePoint now);

  /// Deletes the files that exceed the limits. Returns when to call it again.
  std::optional<TimePoint> expire(TimePoint now);

  /// Removes the oldest file, of one device if that is given. Returns false if there is none.
  bool drop_oldest(std::optional<std::uint64_t> device = std::nullopt);

  std::uint64_t bytes() const;

  /// The highest id among the files, or 0.
  std::uint64_t last_id() const;

 private:
  struct Kept {
    SizedContent file;
    TimePoint since;
  };

  void add(SizedContent file, TimePoint since);

  FileSystem& files_;
  const std::optional<Settings::Provenance> limits_;

  mutable std::mutex mutex_;
  std::deque<Kept> kept_;  ///< oldest first
  std::uint64_t bytes_ = 0;
};

}  // namespace sluice::content
