#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace sluice::content {

struct ByteRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// Gathers ranges of one file, in any order, and joins those that overlap or lie close together.
class ByteRanges {
 public:
  /// A gap narrower than this costs more to describe than to keep.
  static constexpr std::uint64_t narrowest_gap = 64;

  /// Ever wider gaps are closed to stay within `most` ranges.
  explicit ByteRanges(std::size_t most = std::numeric_limits<std::size_t>::max()) : most_(most) {}

  void add(ByteRange range);

  /// In order, and apart.
  const std::vector<ByteRange>& joined();

 private:
  std::size_t most_;
  std::uint64_t gap_ = narrowest_gap;
  std::vector<ByteRange> ranges_;
  std::size_t join_at_ = 1024;
};

}  // namespace sluice::content
