#pragma once

// Turns the notifications of one run of a processor into a few SignalUpdates.

#include <cstdint>
#include <vector>

#include <sluice/flows/model/signal.hpp>

namespace sluice::session {

/// Sums the notifications of one run, so that the signal store gets a few updates and not one a flowfile.
///
/// A reset or a negative delta stays in its place, and nothing is summed across it. So the store sees every peak that
/// a counter reaches, and releases the same waiters whatever the size of the batch.
///
/// The store may have to leave single flowfiles out of an update, so it must know what each added. Replayed flowfiles
/// are therefore summed only with those of the same delta, and others that add 1 only with each other. An update of
/// flowfiles that are no fragments has indexes too: see append_indexes().
class SignalSums {
 public:
  /// The notification, once from each of the flowfiles.
  void add(Notification notification, const Siblings& from);

  std::vector<SignalUpdate> take() { return std::move(updates_); }

 private:
  /// An update that later notifications may join.
  struct Open {
    std::uint64_t hash = 0;
    std::int64_t delta = 0;  ///< that each of its flowfiles added, or zero if they may differ
    std::size_t end = 0;     ///< its index plus one; the slot is free unless this is past `first_open_`
  };

  void grow();

  std::vector<SignalUpdate> updates_;
  std::vector<Open> open_;  ///< a hash table
  std::size_t first_open_ = 0;
};

}  // namespace sluice::session
