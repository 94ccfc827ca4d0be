#pragma once

#include <deque>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include <sluice/storage/provenance/column_reader.hpp>
#include <sluice/storage/provenance/segments.hpp>

namespace sluice::provenance {

/// Iterates over the blocks that were committed when it was constructed, with one in memory at a time. It skips damaged
/// blocks, and lists them in problems(). The store must outlive it.
class SegmentReader {
 public:
  enum class Order { oldest_first, newest_first };

  struct Visitor {
    /// Filters segments and blocks by their ids and times.
    std::function<bool(const EventRange&)> may_matter;
    /// Filters the remaining blocks by their index, before they are decompressed.
    std::function<bool(const BlockIndex&)> matters;
    /// Returns whether to go on. The flowfiles lack their columns, which the reader supplies.
    std::function<bool(const EventRange&, const std::vector<EventGroup>&, ColumnReader&)> visit;
  };

  SegmentReader(const store::Store& store, FileSystem& files)
      : store_(store), files_(files), segments_(read_segments(store)) {}

  void walk(Order order, const Visitor& visitor);

  const std::set<std::string>& problems() const { return problems_; }

 private:
  bool walk(const Segment& segment, Order order, const Visitor& visitor);

  const store::Store& store_;
  FileSystem& files_;
  std::deque<Segment> segments_;
  std::set<std::string> problems_;
};

}  // namespace sluice::provenance
