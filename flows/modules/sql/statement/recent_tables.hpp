#pragma once

// Spares a processor the round trips of describing a table for each flowfile or batch.

#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include <sluice/flows/sdk/time.hpp>

namespace sluice::sql_module {

/// Keeps what is known of each table for a few seconds, so that a change to the table is soon noticed. Thread-safe.
template <class Facts>
class RecentTables {
 public:
  explicit RecentTables(std::size_t capacity) : capacity_(capacity) {}

  /// Calls `ask` if it has nothing recent under `key`.
  template <class Ask>
  Facts get(const std::string& key, TimePoint now, const Ask& ask) {
    std::unique_lock lock(mutex_);
    const auto found = known_.find(key);
    if (found != known_.end() && now - found->second.first < lifetime) return found->second.second;
    lock.unlock();
    Facts facts = ask();
    lock.lock();
    if (known_.size() >= capacity_) known_.clear();
    if (capacity_ > 0) known_.insert_or_assign(key, std::pair(now, facts));
    return facts;
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    known_.clear();
  }

 private:
  static constexpr Duration lifetime = std::chrono::seconds(2);

  std::size_t capacity_;
  std::mutex mutex_;
  std::map<std::string, std::pair<TimePoint, Facts>> known_;
};

}  // namespace sluice::sql_module
