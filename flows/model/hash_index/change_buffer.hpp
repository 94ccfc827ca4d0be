#pragma once

// The recent changes to one range of a HashIndex's keys, in memory.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/model/hash_index/index_entry.hpp>

namespace sluice {

/// A hash table of encoded entries. Those that it returns are valid until it changes. Not thread-safe.
class ChangeBuffer {
 public:
  std::optional<IndexEntry> find(const Uuid& key) const;

  /// Replaces any entry with the same key. The memory of that one is not freed.
  void add(const IndexEntry& entry);

  /// In the order of their keys.
  std::vector<IndexEntry> sorted() const;

  std::size_t size() const { return size_; }
  std::size_t entry_bytes() const { return entries_.size(); }

 private:
  /// A few bits of the key spare a look at most entries that have another.
  struct Slot {
    std::uint32_t end = 0;  ///< the entry's offset plus one; zero if the slot is free
    std::uint32_t hash = 0;
  };

  IndexEntry entry_in(const Slot& slot) const {
    return IndexEntry::first_of(std::string_view(entries_).substr(slot.end - 1));
  }
  std::size_t slot_for(const Uuid& key) const;
  void grow();

  std::string entries_;
  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

}  // namespace sluice
