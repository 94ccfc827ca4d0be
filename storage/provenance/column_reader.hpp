#pragma once

// Reads the column sets of one segment when a query first needs them. The traits in a decoded block have a placeholder
// for each set, which has no columns, and this turns them into traits with the real ones.

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/model/batch.hpp>

namespace sluice {
class File;
}

namespace sluice::provenance {

/// A column set does not match its checksum, or is not where a block says.
struct DamagedColumns : Error {
  DamagedColumns() : Error("a set of columns is damaged") {}
};

/// Its methods throw DamagedColumns and FileError. Not thread-safe.
class ColumnReader {
 public:
  /// The file must outlive it. Only its first `size` bytes are read.
  ColumnReader(File& file, std::uint64_t size) : file_(file), size_(size) {}

  /// Stands for the set at this offset in the segment.
  static std::shared_ptr<const AttributeColumns> placeholder(std::uint64_t offset);

  /// The traits with only those columns whose names are in `names`, which must be the same in every call.
  std::shared_ptr<const Traits> with_columns(const std::shared_ptr<const Traits>& traits, const AttributeMap& names);

  /// One of the flowfiles with all its attributes. It keeps no other's cells alive.
  FlowFile flowfile(const Siblings& siblings, std::size_t index);

 private:
  /// With null for `names` it has all columns.
  std::shared_ptr<const AttributeColumns> read(std::uint64_t offset, const AttributeMap* names);

  File& file_;
  std::uint64_t size_;
  std::map<std::pair<std::uint64_t, bool>, std::shared_ptr<const AttributeColumns>>
      cache_;  ///< by offset, and if whole
  std::size_t cached_bytes_ = 0;
};

}  // namespace sluice::provenance
