#pragma once

// Flowfiles that a Wait processor has parked on a signal, with all that is known of their wait.

#include <cstdint>
#include <optional>
#include <string>

#include <sluice/flows/model/signal.hpp>
#include <sluice/flows/model/table.hpp>

namespace sluice::waiting {

/// Where a waiter is stored: see WaiterPages.
struct WaiterPlace {
  std::uint64_t page = 0;
  std::uint32_t slot = 0;

  /// Rises with each waiter that is parked.
  std::uint64_t order() const { return page + slot; }
};

/// The split whose fragments a waiter counts, or null for all.
inline const Split* scope_of(const Waiter& waiter, const Siblings& flowfiles) {
  return waiter.own_fragments ? flowfiles.traits->split.get() : nullptr;
}

/// Siblings that wait for the same thing.
struct ParkedWaiter {
  std::string processor;
  Waiter waiter;
  Siblings flowfiles;
  TimePoint since;
  WaiterPlace place;
  /// Set if the flowfiles are proxies, without content, for those that another node holds under this ticket.
  std::optional<Uuid> ticket;

  /// Encodes all but `place`, for another node.
  StoredValue record() const;
  static ParkedWaiter from(const StoredValue& record);

  const Split* scope() const { return scope_of(waiter, flowfiles); }
};

}  // namespace sluice::waiting
