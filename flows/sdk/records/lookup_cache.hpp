#pragma once

// Remembers the answers of a lookup service that has to ask a server.

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include <sluice/flows/records/value.hpp>

namespace sluice::records {

/// What LookupTable::find() gave, as bytes that own all its parts. They are empty if it found nothing.
std::string pack_answer(const std::optional<Value>& answer);
/// The value points into `arena` alone.
std::optional<Value> unpack_answer(std::string_view bytes, Arena& arena);

/// When it is full, it forgets the key that was used longest ago. Not thread-safe.
class LookupCache {
 public:
  LookupCache(std::uint64_t max_keys, ByteSize max_size) : max_keys_(max_keys), max_size_(max_size) {}
  LookupCache(const LookupCache&) = delete;
  LookupCache& operator=(const LookupCache&) = delete;

  /// The packed answer, unless it has expired by `now`. The view is valid until the next call.
  std::optional<std::string_view> find(std::string_view key, TimePoint now = {});

  void put(std::string_view key, std::string_view answer, TimePoint expiry = TimePoint::max());
  void clear();

 private:
  struct Entry {
    std::string key;
    std::string answer;
    TimePoint expiry;
  };

  void erase(std::list<Entry>::iterator entry);

  std::uint64_t max_keys_;
  ByteSize max_size_;
  std::uint64_t held_bytes_ = 0;
  std::list<Entry> entries_;  ///< the one that was used last comes first
  std::unordered_map<std::string_view, std::list<Entry>::iterator> index_;
};

}  // namespace sluice::records
