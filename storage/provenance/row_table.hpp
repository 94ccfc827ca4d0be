#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <sluice/flows/base/byte_buffer.hpp>
#include <sluice/flows/model/batch.hpp>

namespace sluice::provenance {

/// Compresses the rows of all the events of a block. Rows that several events share are stored once. Each row is stored
/// as its difference from the one before, and a difference that repeats is stored once with a count.
///
/// Call expect() for all siblings first, and then add() for the same ones. Their rows must outlive the table.
class RowTable {
 public:
  struct Serials {
    std::uint64_t first;
    std::uint64_t last;

    /// Extends this range by the other, if that begins inside it or soon after it.
    bool absorb(const Serials& other);
  };

  void expect(const Siblings& siblings);

  /// Returns the position of the first row in the table.
  std::uint64_t add(const Siblings& siblings);

  /// For rows that were added at this position, ranges that cover their serials, and perhaps some between them. The
  /// result is valid until the next call.
  const std::vector<Serials>& serials_of(std::span<const Row> rows, std::uint64_t position);

  std::string take();

  /// Throws Error if the bytes are damaged, or stand for more than `max_rows`.
  static std::vector<Row> decode(std::string_view bytes, std::uint64_t max_rows);

 private:
  /// The part of one Siblings::storage that the events use.
  struct Extent {
    std::size_t first = SIZE_MAX;
    std::size_t end = 0;
    std::size_t uses = 0;                 ///< of its rows, by all events
    std::uint64_t position = UINT64_MAX;  ///< once it is stored
  };

  Extent& extent_of(const Siblings& siblings);
  std::uint64_t append(std::span<const Row> rows);

  ByteBuffer out_;
  std::uint64_t count_ = 0;
  Row last_;
  Row step_;
  Row written_step_;
  std::uint64_t repeats_ = 0;

  std::unordered_map<const void*, Extent> extents_;
  std::pair<const void*, Extent*> recent_extent_{};
  std::vector<std::uint64_t> gaps_;  ///< the positions of the rows whose serials do not follow soon after the last
  std::vector<Serials> serials_;
};

}  // namespace sluice::provenance
