#pragma once

// Finds line endings, with the vector instructions that the CPU has.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace sluice::standard_module {

/// A line, as offsets in its content.
struct Line {
  std::uint64_t start;
  std::uint64_t text_end;  ///< where its CR, LF or CRLF starts
  std::uint64_t end;

  bool blank() const { return start == text_end; }
};

/// Writes the index of each CR and LF in `bytes` to `indexes`, which has room for one a byte, and returns how many
/// there are. `bytes` holds at most 64 KB.
using BreakFinder = std::size_t (*)(std::string_view bytes, std::uint16_t* indexes);

/// The versions that this CPU can run, fastest first.
std::span<const BreakFinder> break_finders();

/// Finds lines that end in CR, LF or CRLF, in content that it is shown in parts of any size.
class LineScanner {
 public:
  /// `offset` is where in the content the first part starts, which is the start of a line.
  explicit LineScanner(std::uint64_t offset = 0) : offset_(offset), start_(offset) {}

  /// Where the next part starts.
  std::uint64_t offset() const { return offset_; }
  /// Where the line starts that is not complete yet.
  std::uint64_t line_start() const { return start_; }

  /// Calls `take` with each Line that these bytes complete.
  template <class Take>
  void scan(std::string_view bytes, Take take) {
    std::array<std::uint16_t, block_bytes> indexes;
    for (std::size_t done = 0; done < bytes.size(); done += block_bytes) {
      const std::string_view block = bytes.substr(done, block_bytes);
      const std::span breaks(indexes.data(), find_breaks_(block, indexes.data()));
      scan_block(breaks, block.size(), [&](std::uint16_t index) { return block[index] == '\r'; }, take);
    }
  }

  /// For each block of the bytes, the number of its breaks and then their indexes, with `cr_bit` for a CR. Nothing if
  /// lines are very short. For any thread.
  std::optional<std::vector<std::uint16_t>> summarize(std::string_view bytes) const;

  /// As scan() does for the `size` bytes that were summarized.
  template <class Take>
  void scan_summary(std::span<const std::uint16_t> summary, std::size_t size, Take take) {
    for (std::size_t done = 0; done < size; done += block_bytes) {
      const auto breaks = summary.subspan(1, summary.front());
      scan_block(breaks, std::min(size - done, block_bytes), [](std::uint16_t index) { return index >= cr_bit; }, take);
      summary = summary.subspan(1 + breaks.size());
    }
  }

  /// Calls `take` with the line that the end of the content completes, if there is one.
  template <class Take>
  void finish(Take take) const {
    if (start_ < offset_) take(Line{start_, offset_ - (after_cr_ ? 1 : 0), offset_});
  }

 private:
  static constexpr std::size_t block_bytes = 16384;
  static constexpr std::uint16_t cr_bit = 0x8000;

  template <class IsCr, class Take>
  void scan_block(std::span<const std::uint16_t> breaks, std::size_t size, IsCr is_cr, Take& take) {
    const auto is_lf_at = [&](std::size_t next, std::size_t index) {
      return next < breaks.size() && breaks[next] == index && !is_cr(breaks[next]);
    };
    const std::uint64_t base = offset_;
    std::uint64_t start = start_;
    std::size_t next = 0;

    if (after_cr_) {
      after_cr_ = false;
      next = is_lf_at(0, 0) ? 1 : 0;
      take(Line{start, base - 1, base + next});
      start = base + next;
    }
    for (; next < breaks.size(); ++next) {
      const std::size_t index = breaks[next] % cr_bit;
      std::uint64_t end = base + index + 1;
      if (is_cr(breaks[next])) {
        if (index + 1 == size) {
          after_cr_ = true;
          break;
        }
        if (is_lf_at(next + 1, index + 1)) {
          ++end;
          ++next;
        }
      }
      take(Line{start, base + index, end});
      start = end;
    }
    start_ = start;
    offset_ = base + size;
  }

  BreakFinder find_breaks_ = break_finders().front();
  std::uint64_t offset_;
  std::uint64_t start_;
  bool after_cr_ = false;  ///< the last byte was a CR, and only the next can tell where its line ends
};

}  // namespace sluice::standard_module
