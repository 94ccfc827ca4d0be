#pragma once

// Finds SplitText's fragments.

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/standard/split/line_scanner.hpp>
#include <sluice/flows/sdk/splitting/splitter.hpp>

namespace sluice::standard_module {

struct LineRules {
  static constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t max_lines = unlimited;  ///< in a fragment, without the header
  std::uint64_t max_bytes = unlimited;  ///< in a fragment, with the header and every line's ending
  bool trims = true;                    ///< whether the line endings at the end of a fragment are left out
  std::uint64_t header_lines = 0;
  std::string header_marker;  ///< if `header_lines` is zero, the leading lines that start with this are the header
};

/// Cuts text into runs of whole lines, each behind the header. A range's `item_count` is its number of lines with text.
class LineBoundaryFinder final : public BoundaryFinder {
 public:
  explicit LineBoundaryFinder(LineRules rules);

  /// See Splitter::cutter_at().
  LineBoundaryFinder(std::uint64_t offset, std::string_view plan);

  void scan(std::string_view bytes, std::vector<FragmentRange>& ranges) override;
  bool can_scan_summaries() const override { return !in_header_ && !checks_start_; }
  std::string_view summary_format() const override { return "line breaks"; }
  std::optional<ScanSummary> summarize(std::string_view bytes) const override { return scanner_.summarize(bytes); }
  void scan_summary(const ScanSummary& summary, std::size_t size, std::vector<FragmentRange>& ranges) override;
  void finish(std::vector<FragmentRange>& ranges) override;
  std::string plan() const override;

 private:
  /// Consecutive lines.
  struct Run {
    std::uint64_t start = 0;
    std::uint64_t text_end = 0;  ///< of the last line that is not blank, or else `start`
    std::uint64_t end = 0;
    std::uint64_t lines = 0;
    std::uint64_t item_count = 0;

    static Run at(std::uint64_t offset) { return {offset, offset, offset}; }
    void add(const Line& line);
  };

  /// Returns whether the line belongs to the header. `opening_` holds its first bytes.
  bool add_to_header(const Line& line);
  void add_to_body(const Line& line, Run& body, std::vector<FragmentRange>& ranges) const;
  void close(Run& body, std::vector<FragmentRange>& ranges) const;

  /// Adds to `opening_` what `bytes`, which lie at `offset`, hold of the range from `start` to `end`.
  void note_opening(std::string_view bytes, std::uint64_t offset, std::uint64_t start, std::uint64_t end);

  /// The length of a fragment that has nothing but the header.
  std::uint64_t bare_header_length() const { return rules_.trims ? header_.text_end : header_.end; }

  LineRules rules_;
  LineScanner scanner_;
  bool in_header_ = false;
  bool checks_start_ = true;  ///< until the first pass has seen its first bytes
  std::string opening_;       ///< enough of the current line to tell whether it has the marker
  Run header_;
  Run body_;
};

}  // namespace sluice::standard_module
