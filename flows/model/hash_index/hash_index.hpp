#pragma once

// A durable map from digests to small values, for millions of entries that change in any order.
//
// A record for each entry would make LMDB write a whole page for each change. So the changes of one commit are written
// together, as one record of a log, and are kept in memory too. When that memory is used up, the changes to one range
// of the keys are merged into buckets, each of which then takes many at once. A log record is erased when all its
// changes have been merged. A few changes at a time go straight to the buckets.

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/base/uuid.hpp>
#include <sluice/flows/model/table.hpp>

namespace sluice {

/// Uses the keys that start with `h`, `i` and `z` in a table, which must outlive it and have no other writer of those.
/// The bits of its own keys must be evenly spread. Not thread-safe.
class HashIndex {
 public:
  using Visitor = std::function<bool(const Uuid& key, std::string_view value)>;

  /// `buffer` is how much of the changes it keeps in memory.
  explicit HashIndex(Table& table, ByteSize buffer = mebibytes(8));
  ~HashIndex();

  /// The result is valid until the next call.
  std::optional<std::string_view> get(const Uuid& key);

  void put(const Uuid& key, std::string_view value);
  void erase(const Uuid& key);

  /// From now on, entries whose values pass this test are dropped whenever others are merged into their bucket. The
  /// test may get only the first 16 bytes.
  void drop_when_merging(std::function<bool(std::string_view value)> is_obsolete) {
    is_obsolete_ = std::move(is_obsolete);
  }

  /// Writes the changes to the table. Call it before the table's changes are committed.
  void save();

  /// Visits the entries from a key on, in order, while `visit` returns true. It may read the index, but not change it.
  void for_each(const Uuid& from, const Visitor& visit);

 private:
  class State;

  /// The log is read at the first use.
  State& state();

  Table& table_;
  ByteSize buffer_;
  std::function<bool(std::string_view)> is_obsolete_;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
