#pragma once

// Picks the rows that have not been sent out of the result of TableQuery::new_rows() or ordered_new_rows(), and works
// out what sending them does to the ReadPosition.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/read/table_query.hpp>

namespace sluice::sql_module {

class NewRowFilter {
 public:
  /// `maximum` is the one that new_rows() was given, or nothing for ordered_new_rows(). `columns` are the result's,
  /// without the extra ones. The query must outlive the filter.
  NewRowFilter(const TableQuery& query, const ReadPosition& position, std::optional<MaxValue> maximum,
               std::span<const Column> columns, const Table& state);

  /// Whether the row is to be sent. Call it once for each.
  bool is_new(std::span<const records::Value> row);

  /// In an ordered result: whether the rest can be left for a later query, from this row on.
  bool may_stop_before(std::span<const records::Value> row) const;

  /// What the new rows since the last call do to the position.
  PositionChange take_change() { return std::exchange(change_, {}); }

  /// The greatest value among the new rows so far, or else the position's.
  const MaxValue& value() const { return value_; }
  /// How many rows with that value it has seen, new or not.
  std::uint64_t rows_at_value() const { return rows_at_value_; }
  /// Whether more rows with that value were sent than can be remembered.
  bool has_overflowed() const { return tie_count_ > max_ties; }

 private:
  bool starts_value(std::span<const records::Value> row) const;
  void move_to(MaxValue value);
  Fingerprint fingerprint_of(std::span<const records::Value> row);
  void remember(Fingerprint fingerprint);

  const TableQuery& query_;
  std::optional<MaxValue> maximum_;
  std::vector<std::size_t> identity_;  ///< the columns that a fingerprint covers
  SentTies sent_;

  MaxValue value_;
  std::string rank_;  ///< of that value
  bool has_moved_ = false;
  std::uint64_t tie_count_;
  std::uint64_t rows_at_value_ = 0;
  PositionChange change_;
  std::string buffer_;
};

}  // namespace sluice::sql_module
