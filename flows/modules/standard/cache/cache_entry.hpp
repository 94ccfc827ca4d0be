#pragma once

// One entry of the flow's cache, as a processor reads and writes it.

#include <array>
#include <optional>
#include <string_view>

#include <sluice/flows/sdk/cache_record.hpp>
#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::standard_module {

/// A value under a name of any length, which lasts until a given time.
class CacheEntry {
 public:
  /// Reads the entry from the shared state, which must outlive it.
  CacheEntry(Table& shared_state, std::string_view name, TimePoint now);

  bool exists() const { return stored_ && record().until > now_; }

  /// Only if it exists.
  std::string_view value() const { return record().value; }
  Duration age() const { return now_ - record().written; }

  /// Call at most one of these, once. `until` is when the entry expires.
  void write(std::string_view value, TimePoint until = TimePoint::max());
  void erase();

 private:
  CacheRecord record() const { return CacheRecord::decode(stored_->bytes); }
  std::string_view key() const { return {key_.data(), key_.size()}; }

  Table& table_;
  std::array<char, 1 + CacheRecord::digest_bytes> key_{CacheRecord::key_letter};
  TimePoint now_;
  std::optional<StoredValue> stored_;
};

}  // namespace sluice::standard_module
