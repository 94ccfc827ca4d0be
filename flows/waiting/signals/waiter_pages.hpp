#pragma once

// The flowfiles that are parked on signals, in pages: see waiter_page.hpp.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/waiting/signals/waiter_page.hpp>

namespace sluice::waiting {

/// Fills new pages, and keeps a bounded number of others in memory. The table must outlive it. Not thread-safe.
class WaiterPages {
 public:
  explicit WaiterPages(Table& table) : table_(table) {}

  WaiterPlace add(const WaitStart& start, const Waiter& waiter, const Siblings& flowfiles);

  /// Writes the page that add() is filling.
  void close();

  /// Null if there is no such page. It is valid until the next call; save() it before that if it was changed.
  WaiterPage* find(std::uint64_t number);
  void save(WaiterPage& page);

  void free_memory();

 private:
  struct Cached {
    WaiterPage page;
    std::size_t bytes;
  };

  void evict(std::map<std::uint64_t, Cached>::iterator cached);

  Table& table_;
  std::optional<WaiterPage> open_;
  std::map<std::uint64_t, Cached> cache_;
  std::size_t cached_bytes_ = 0;
};

/// Walks through all waiters in the order of their deadlines, which for one processor is that of arrival. The table
/// must outlive it. Not thread-safe.
class WaiterScanner {
 public:
  explicit WaiterScanner(const Table& table) : table_(table) {}

  std::optional<ParkedWaiter> next();

 private:
  const Table& table_;
  std::string position_;
  std::vector<ParkedWaiter> rest_of_page_;  ///< the last first
};

}  // namespace sluice::waiting
