#pragma once

// Who waits on one signal, and for what. The flowfiles themselves are in WaiterPages.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/waiting/signals/parked_waiter.hpp>

namespace sluice::waiting {

/// Orders a signal's waiters, so that an update finds those that it may have satisfied without passing any other: by
/// the splitter and split whose fragments count, the counter, the target and the order of arrival.
struct WaiterKey {
  /// How many of `parts` there are up to and including each.
  enum Length : std::uint8_t { none = 0, to_splitter = 1, to_scope = 3, to_counter = 4, to_target = 5, whole = 6 };

  /// The lowest key of those who count the split's fragments, or all fragments if it is null.
  static WaiterKey of_scope(const Split* scope);

  bool has_scope() const { return parts[0] != 0; }
  std::uint64_t counter() const { return parts[to_counter - 1]; }
  bool shares(const WaiterKey& other, Length length) const;

  std::array<std::uint64_t, whole> parts{};
};

/// What it takes to tell whether a waiter may leave.
struct WaiterEntry {
  static WaiterEntry of(const Waiter& waiter, const Siblings& flowfiles, const WaiterPlace& place);

  WaiterKey key;
  WaiterPlace place;
  std::string counter;
  std::int64_t target = 0;
  std::int64_t releasable = 0;
  std::size_t count = 0;           ///< of the flowfiles that are left
  std::size_t flowfile_bytes = 0;  ///< about the memory that one of them takes
  bool replace_attributes = false;
  bool is_replayed = false;
};

/// A few waiters are kept in memory, for StoredSignal to store with the signal. More get a record each in the table,
/// which must outlive it. Not thread-safe.
class SignalWaiters {
 public:
  SignalWaiters(Table& table, const Uuid& signal) : table_(table), signal_(signal) {}

  /// Takes what encode() wrote, which reaches to the decoder's end.
  void restore(Decoder& in);
  void encode(Encoder& out) const;
  bool is_changed() const { return is_changed_; }

  bool empty() const { return !is_crowd_ && few_.empty(); }

  /// The first that shares `length` parts with `key`.
  std::optional<WaiterEntry> first(const WaiterKey& key = {}, WaiterKey::Length length = WaiterKey::none) const;

  /// The first after all that share `skipped` parts with `key`, if it shares `shared` parts.
  std::optional<WaiterEntry> next(WaiterKey key, WaiterKey::Length skipped, WaiterKey::Length shared) const;

  void put(WaiterEntry entry);
  void erase(const WaiterEntry& entry);

 private:
  std::optional<WaiterEntry> seek(const WaiterKey& from) const;
  std::string prefix() const;
  std::string record_key(const WaiterKey& key) const;
  void put_record(const WaiterEntry& entry);

  Table& table_;
  Uuid signal_;
  std::vector<WaiterEntry> few_;  ///< sorted
  bool is_crowd_ = false;         ///< they are all in the table
  bool is_changed_ = false;
};

}  // namespace sluice::waiting
