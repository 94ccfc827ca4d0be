#pragma once

// The values of Wait and Notify: a signal's name, a notification, and what a parked flowfile waits for.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/model/batch.hpp>

namespace sluice {

struct SignalName {
  std::string space;  ///< signals in different spaces never meet
  std::string id;

  auto operator<=>(const SignalName&) const = default;
};

/// What one flowfile tells a signal.
struct Notification {
  SignalName signal;
  std::string counter;
  std::int64_t delta = 1;   ///< zero resets the counter
  AttributeMap attributes;  ///< for the waiters that the signal releases
};

/// Notifications of one counter, from fragments of one split, summed over a batch.
struct SignalUpdate {
  Notification sum;
  std::shared_ptr<const Split> origin;  ///< null if they are no fragments
  std::vector<std::uint64_t> fragment_indexes;
  Term term;                 ///< the flowfiles'
  std::string notifier;      ///< the processor's name
  bool is_replayed = false;  ///< see Traits
};

/// What a parked flowfile waits for.
struct Waiter {
  SignalName signal;
  std::string counter;  ///< empty for the sum of all counters
  std::int64_t target = 1;
  std::int64_t releasable = 1;  ///< flowfiles that pass each time the target is met; zero is a gate, and spends nothing
  bool own_fragments = false;   ///< ignore fragments that the same splitter cut from another flowfile
  bool replace_attributes = false;
  Duration patience{};  ///< how long it waits before it expires

  bool operator==(const Waiter&) const = default;
};

/// Flowfiles that a processor parks on a signal.
struct Arrival {
  Waiter waiter;
  Siblings flowfiles;
};

/// What can be told from a parking processor's settings about the counters that it will ask for.
struct SignalClaim {
  std::string space;
  std::string identifier;              ///< as written in the flow
  std::optional<std::string> counter;  ///< nothing if it depends on the flowfile
  bool own_fragments = false;
  bool is_identifier_fixed = false;  ///< `identifier` is then its value
  bool may_be_gate = false;
};

}  // namespace sluice
