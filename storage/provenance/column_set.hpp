#pragma once

// A column set is the stored form of an AttributeColumns. A segment holds it once, and every block whose flowfiles have
// cells in it refers to it. docs/internals/disk-format.md describes it.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/model/attribute_columns.hpp>

namespace sluice::provenance {

/// The columns of one id that a block needs. A value.
class ColumnSet {
 public:
  /// All must have the same id. They may be different selections, and the set has the cells of all of them.
  void add(const std::shared_ptr<const AttributeColumns>& columns) { parts_.push_back(columns); }

  const std::vector<std::shared_ptr<const AttributeColumns>>& parts() const { return parts_; }
  const Uuid& id() const { return parts_.front()->id(); }

  /// Each column is compressed on its own, and one that equals an earlier one is left out.
  std::string pack() const;

  /// Decompresses only the columns that are `wanted`, and returns null if there are none. Throws Error if the bytes are
  /// damaged.
  static std::shared_ptr<const AttributeColumns> unpack(std::string_view bytes,
                                                        const std::function<bool(std::string_view name)>& wanted);

 private:
  std::vector<std::shared_ptr<const AttributeColumns>> parts_;
};

/// Where recent column sets are stored. It forgets the oldest to bound its memory, and keeps no columns alive. Not
/// thread-safe.
class ColumnCatalog {
 public:
  /// The offset of a stored set that has all the cells of this one.
  std::optional<std::uint64_t> find(const ColumnSet& set) const;
  void add(const ColumnSet& set, std::uint64_t offset);

 private:
  struct Entry {
    std::uint64_t offset = 0;
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::vector<std::uint64_t> serials;  ///< empty if it has all from `first` to `last`

    bool covers(const std::vector<std::uint64_t>& wanted) const;
  };

  using Entries = std::map<Uuid, std::vector<Entry>>;

  Entries newer_;
  Entries older_;
  std::size_t newer_bytes_ = 0;
};

}  // namespace sluice::provenance
