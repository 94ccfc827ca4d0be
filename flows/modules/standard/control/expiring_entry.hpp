#pragma once

// An entry of a processor's state that expires: a rate limit's counts.

#include <array>
#include <optional>
#include <string_view>

#include <sluice/flows/sdk/flowfiles.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {

/// A value in a table under a name of any length, which lasts until a given time.
///
/// Keys are digests, so the entries that follow one are a random sample. Writing a new entry erases those of them that
/// have expired, which keeps such entries a fraction of the table with no timer and no second index.
class ExpiringEntry {
 public:
  using Key = std::array<char, 33>;
  static Key key_for(std::string_view name);

  /// Reads the entry from the table, which must outlive it.
  ExpiringEntry(Table& table, const Key& key, TimePoint now);

  bool exists() const { return exists_; }

  /// Empty unless it exists.
  std::string_view value() const;

  /// Call it at most once. `until` is when the entry expires.
  void write(std::string_view value, TimePoint until);

 private:
  std::string_view key() const { return {key_.data(), key_.size()}; }
  void sweep();

  Table& table_;
  Key key_;
  TimePoint now_;
  std::optional<StoredValue> stored_;  ///< expired or not
  bool exists_;
};

}  // namespace sluice::standard_module
