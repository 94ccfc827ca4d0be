#pragma once

// Bitmaps of fragment indexes, stored in pages in a Table. Signals and Defragment merges use them.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/model/table.hpp>

namespace sluice {

/// Which fragments of a split have added to a counter, a bit each, so that an expiry can name those that have not.
class FragmentMarks {
 public:
  static constexpr std::uint64_t page_bits = 8192;

  /// `prefix` stands for the signal and the split.
  static void mark(Table& table, const std::string& prefix, std::string_view counter,
                   const std::vector<std::uint64_t>& indexes);

  /// The same under any `start` of their keys. Returns the keys of the pages that are new.
  static std::vector<std::string> mark_under(Table& table, const std::string& start,
                                             const std::vector<std::uint64_t>& indexes);

  /// Removes from `indexes` those that are marked under `start`.
  static void remove_marked(const Table& table, const std::string& start, std::vector<std::uint64_t>& indexes);

  /// A stored page with the marks of both.
  static std::string merge_pages(std::string page, std::string_view other);

  /// Starts the keys of one counter's marks.
  static std::string prefix_for(const std::string& prefix, std::string_view counter);

  /// Reads the marks of a counter, or of all if it is empty.
  FragmentMarks(const Table& table, const std::string& prefix, std::string_view counter);

  /// Reads only the marks of one counter that are stored with that of `index`: those of its page.
  static FragmentMarks around(const Table& table, const std::string& prefix, std::string_view counter,
                              std::uint64_t index);

  bool has(std::uint64_t index) const;

  /// How many fragments are marked.
  std::int64_t count() const;

  /// Marks a fragment in memory only.
  void add(std::uint64_t index);

  /// The unmarked ones among `count` fragments, as `3, 7-9`; cut short if it is long.
  std::string missing(std::uint64_t first_index, std::uint64_t count) const;

 private:
  FragmentMarks() = default;

  std::map<std::uint64_t, std::string> pages_;
};

/// Appends what tells each flowfile from the others, and is the same for a replayed copy: a fragment's index, or else
/// a number made of the serial and the high half of the seed, which a replay keeps.
void append_indexes(const Siblings& flowfiles, std::vector<std::uint64_t>& indexes);

}  // namespace sluice
