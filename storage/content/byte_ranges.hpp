#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace sluice::content {

/// The bytes of a file from `start` up to, but not including, `end`.
struct ByteRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// Collects ranges of one file, in any order, and merges those that overlap or lie close together. Not thread-safe.
class ByteRanges {
 public:
  /// A gap narrower than this costs more to describe than to keep.
  static constexpr std::uint64_t narrowest_gap = 64;

  /// To stay within `most` ranges, it merges across ever wider gaps.
  explicit ByteRanges(std::size_t most = std::numeric_limits<std::size_t>::max()) : most_(most) {}

  void add(ByteRange range);

  /// Sorted, and not overlapping.
  const std::vector<ByteRange>& joined();

 private:
  std::size_t most_;
  std::uint64_t gap_ = narrowest_gap;
  std::vector<ByteRange> ranges_;
  std::size_t join_at_ = 1024;
};

}  // namespace sluice::content
