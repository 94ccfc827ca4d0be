#pragma once

// How far an incremental query has got: the greatest value that it has sent, and which of the rows with that value.
// Those rows are called ties, and each is known by a fingerprint.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/read/max_value.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::sql_module {

using Fingerprint = std::uint64_t;

/// How many ties are remembered.
inline constexpr std::uint64_t max_ties = 4'000'000;

/// What sending some more rows does to a ReadPosition.
struct PositionChange {
  static PositionChange decode(std::string_view bytes);
  std::string encode() const;

  /// Starts afresh at a greater value.
  void move_to(MaxValue greater);
  /// Adds the change that followed this one.
  void append(PositionChange later);

  bool is_empty() const { return !value && ties.empty(); }

  std::optional<MaxValue> value;  ///< set if it has moved
  std::vector<Fingerprint> ties;  ///< those that are new
};

/// The fragments of one result that are still to be sent.
struct UnsentFragments {
  Uuid id;
  std::uint64_t next_index = 0;
  std::uint64_t count = 0;
};

/// The ties that were sent, as a multiset.
class SentTies {
 public:
  SentTies() = default;
  explicit SentTies(std::vector<Fingerprint> fingerprints);

  /// Removes one occurrence, and returns whether there was one.
  bool take(Fingerprint fingerprint);

 private:
  std::vector<Fingerprint> sorted_;
  std::vector<bool> is_taken_;
};

/// A copy of what the processor's state holds for one table.
class ReadPosition {
 public:
  ReadPosition(const Table& state, std::string_view table, std::string_view column);

  /// Whether the state has ever been written.
  bool is_stored() const { return is_stored_; }

  std::uint64_t tie_count() const { return tie_count_; }
  SentTies load_ties(const Table& state) const;

  /// Applies the change, and writes all of the position.
  void store(const PositionChange& change, Table& state);

  /// Null counts as the least value, so a position with none has sent some rows that are null, or nothing.
  MaxValue value;
  /// Whether all rows with that value count as sent, so that no ties are needed.
  bool is_closed = false;
  std::optional<UnsentFragments> unsent;

 private:
  std::string chunk_key(std::uint64_t index) const;

  std::string key_;
  std::string names_;
  bool is_stored_ = false;
  std::uint64_t tie_count_ = 0;
};

/// The last maximum of a column that has no ReadPosition.
std::optional<MaxValue> load_max_value(const Table& state, std::string_view table, std::string_view column);
void store_max_value(const MaxValue& value, std::string_view table, std::string_view column, Table& state);

}  // namespace sluice::sql_module
