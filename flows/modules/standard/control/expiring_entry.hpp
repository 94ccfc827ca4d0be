#pragma once

// An entry of a processor's state that may expire: a rate limit's counts.

#include <optional>
#include <string>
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
  /// Reads the entry from the table, which must outlive it.
  ExpiringEntry(Table& table, std::string_view name, TimePoint now);

  bool exists() const { return value_.has_value(); }

  /// Empty unless it exists.
  std::string_view value() const { return value_ ? *value_ : std::string_view(); }
  Duration age() const { return now_ - written_; }

  /// Call at most one of these, once. `until` is when the entry expires.
  void write(std::string_view value, TimePoint until = TimePoint::max());
  void erase();

 private:
  void sweep();

  Table& table_;
  std::string key_;
  TimePoint now_;
  TimePoint written_;
  std::optional<std::string> value_;
  bool is_permanent_ = false;  ///< the prefix that it is stored under, expired or not
  bool is_expiring_ = false;
};

}  // namespace sluice::standard_module
