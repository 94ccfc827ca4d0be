#pragma once

// The rows of a table that is read many times, with the hash index of a join.

#include <cstdint>
#include <string>
#include <vector>

#include <sluice/flows/modules/query/sql/rows.hpp>
#include <sluice/flows/modules/query/sql/spill_file.hpp>

namespace sluice::query_module::sql {

/// Each row is stored after the position of the one before it in its bucket. So only the buckets must be in memory, and
/// their number is fixed. Not thread-safe.
class RowStore {
 public:
  using Position = std::uint64_t;

  /// With no expected rows, it has no index.
  RowStore(Budget& budget, std::uint64_t expected_rows);

  void add(const RowBlock& block);

  /// The first row is at zero.
  Position end() const { return file_.size(); }

  /// Returns a row, which may point into `buffer`, and moves on to the next.
  Row read(Position& position, std::string& buffer);

  /// Sets `found` to the rows that have this hash, last first.
  void find(std::uint32_t hash, std::vector<Position>& found);

 private:
  static constexpr Position none = UINT64_MAX;

  struct Entry {
    Position previous = none;
    RowHeader header;
  };

  Entry entry_at(Position position);
  Position& bucket(std::uint32_t hash) { return buckets_[hash & (buckets_.size() - 1)]; }

  Budget& budget_;
  SpillFile file_;
  std::vector<Position> buckets_;
  std::string buffer_;
};

}  // namespace sluice::query_module::sql
