#pragma once

// Partial aggregation: a hash table that merges the rows of a scan, so that SQLite has few left to sort and merge.

#include <cstdint>
#include <string>
#include <vector>

#include <sluice/flows/modules/query/sql/rows.hpp>
#include <sluice/flows/modules/query/sql/translation.hpp>

namespace sluice::query_module::sql {

/// Keys are equal here only if their bytes are. SQLite then merges those that differ in spelling, as `1.5` and `1.50`
/// do. Not thread-safe.
class GroupTable {
 public:
  /// One for each cell of a row, keys first.
  explicit GroupTable(const std::vector<Merge>& merges);

  /// The hash of each row is that of its keys' cells. Whenever the table is full, its groups move to `out`.
  void add(const RowBlock& block, RowBlock& out);

  /// Moves the groups to `out`, in the order in which they first came.
  void flush(RowBlock& out);

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t group = 0;  ///< from 1
  };
  struct Partial {
    Number sum;
    std::int64_t count = 0;
    std::size_t extreme = 0;  ///< an index in `extremes_`, once there is a count
  };

  std::string_view key_of(std::size_t group) const;
  std::size_t find_group(std::string_view key, std::uint32_t hash);
  void grow();
  void merge(Merge kind, std::string_view cell, Partial& partial);

  std::size_t key_count_;
  std::vector<Merge> aggregates_;
  std::vector<Slot> slots_;
  std::string keys_;
  std::vector<std::uint32_t> key_starts_{0};  ///< for each group, and then the end
  std::vector<Partial> partials_;             ///< for each group, one for each aggregate
  std::vector<std::string> extremes_;
  std::size_t held_bytes_ = 0;
  records::Arena arena_;
};

}  // namespace sluice::query_module::sql
