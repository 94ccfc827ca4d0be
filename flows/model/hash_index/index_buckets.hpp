#pragma once

// The bulk of a HashIndex: its entries in the order of their keys, some dozens to a record.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/model/hash_index/index_entry.hpp>
#include <sluice/flows/model/table.hpp>

namespace sluice {

/// A bucket is stored under the highest key that it may hold, whose low half is all ones, so one seek finds it. It is
/// split when it grows too large, and erased when it is empty. The table must outlive it. Not thread-safe.
class IndexBuckets {
 public:
  using Visitor = std::function<bool(const IndexEntry&)>;

  explicit IndexBuckets(Table& table) : table_(table) {}

  /// The result is valid until the next call.
  std::optional<IndexEntry> find(const Uuid& key);

  /// Applies changes whose keys rise, and removes from their buckets the entries that `is_dropped` picks, if it is set.
  /// Returns the keys whose values were stored apart, and no longer are.
  std::vector<Uuid> merge(std::span<const IndexEntry> changes, const Visitor& is_dropped);

  /// Visits the entries from a key on, while `visit` returns true. Returns false if it did not.
  bool for_each(const Uuid& from, const Visitor& visit) const;

 private:
  bool read_bucket_for(const Uuid& key);
  void note_bucket(std::uint64_t bound, std::string_view entries);
  void put(std::uint64_t bound, std::string_view entries);
  void write(std::uint64_t bound, std::string_view entries);
  void add_to_filter(const Uuid& key);
  void build_filter();

  Table& table_;
  std::string found_;  ///< the entries of the bucket that was read last
  std::uint64_t found_bound_ = 0;

  /// For each small range of the keys, the high half of the lowest bucket's key that is known in or after it. This
  /// spares most seeks, and may be out of date. Empty until that pays.
  std::vector<std::uint64_t> hints_;
  std::size_t seeks_ = 0;

  /// A Bloom filter of the keys, which spares most searches for one that is absent. Empty until that pays.
  std::vector<std::uint64_t> filter_;
  std::size_t keys_at_build_ = 0;
  std::size_t vain_searches_ = 0;
};

}  // namespace sluice
