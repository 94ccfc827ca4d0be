#pragma once

// The state of EnforceOrder. The waiting flowfiles of a group lie in a bin, laid out as those of a merge, so that the
// commands which show, purge and move parked flowfiles find them. Its other keys are:
//
//   G <group>                        the group's progress
//   I <time> <group>                 when to see whether the group has been inactive since then
//   W <started> <group> <position>   a waiting flowfile, by when it began to wait
//   R <group>                        the group may have flowfiles to release, for which there was no room
//
// A purge removes bins alone, so these keys may name flowfiles that are gone.

#include <cstdint>
#include <optional>
#include <string>

#include <sluice/flows/sdk/merging/bin_store.hpp>

namespace sluice::standard_module {

/// One group, for one call of the processor, which must end with save().
class OrderedGroup {
 public:
  static constexpr std::string_view inactivity_prefix = "I";
  static constexpr std::string_view waiter_prefix = "W";
  static constexpr std::string_view backlog_prefix = "R";

  struct Progress {
    std::int64_t next = 0;  ///< the order whose turn it is
    std::optional<std::int64_t> last;
    /// The highest order whose wait has timed out. Up to that, no flowfile waits for a missing one.
    std::int64_t timed_out = INT64_MIN;
    TimePoint moved;  ///< when `next` last changed
  };

  struct Waiter {
    FlowFile flowfile;
    std::int64_t order;
  };

  /// A key under `waiter_prefix`.
  struct WaiterKey {
    explicit WaiterKey(std::string_view key);

    TimePoint started;
    Uuid group;
    std::uint64_t position;
  };

  OrderedGroup(Table& state, BinStore& bins, Uuid id);

  /// Nothing for a group that is new.
  std::optional<Progress> progress;

  /// `order` fits in 32 bits.
  void park(const FlowFile& flowfile, std::int64_t order, TimePoint started);

  /// The one with the lowest order, and of several the first that came.
  std::optional<Waiter> first_waiter() const;
  void remove_first_waiter(TimePoint started);

  /// The order of the flowfile that the key names, unless that is gone.
  std::optional<std::int64_t> order_of(const WaiterKey& key) const;

  void check_inactivity_from(TimePoint time);

  /// Erases the group if it has no `progress`. A bin that has become empty is closed.
  void save();

 private:
  std::string waiter_key(TimePoint started, std::uint64_t position) const;

  Table& state_;
  BinStore& bins_;
  Uuid id_;
  bool is_stored_ = false;
  std::uint32_t arrivals_ = 0;  ///< tells waiters with one order apart
  std::optional<Bin> stored_bin_;
  std::optional<Bin> bin_;
  std::optional<MemberRecord> first_;
};

}  // namespace sluice::standard_module
