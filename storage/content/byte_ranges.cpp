#include <algorithm>

#include <sluice/storage/content/byte_ranges.hpp>

namespace sluice::content {

void ByteRanges::add(ByteRange range) {
  if (!ranges_.empty() && range.start >= ranges_.back().start && range.start < ranges_.back().end + gap_) {
    ranges_.back().end = std::max(ranges_.back().end, range.end);
    return;
  }
  ranges_.push_back(range);
  if (ranges_.size() >= join_at_) join_at_ = std::max(join_at_, 2 * joined().size());
}

const std::vector<ByteRange>& ByteRanges::joined() {
  std::ranges::sort(ranges_, {}, &ByteRange::start);
  for (; !ranges_.empty(); gap_ *= 2) {
    auto last = ranges_.begin();
    for (const ByteRange& range : ranges_) {
      if (range.start >= last->end + gap_) *++last = range;
      last->end = std::max(last->end, range.end);
    }
    ranges_.erase(last + 1, ranges_.end());
    if (ranges_.size() <= most_) break;
  }
  return ranges_;
}

}  // namespace sluice::content
