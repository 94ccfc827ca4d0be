#pragma once

// Turns the decisions of one transaction, that these waiters leave with those counts, into batches of flowfiles.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/waiting/signals/signal_counts.hpp>
#include <sluice/flows/waiting/signals/signal_effects.hpp>
#include <sluice/flows/waiting/signals/waiter_pages.hpp>

namespace sluice {
class Environment;
}

namespace sluice::waiting {

/// How a wait ended, which decides the attributes that the flowfiles leave with.
struct WaitResult {
  std::string_view relationship;  ///< a literal
  SignalView view;
  bool replace_attributes = false;
  std::optional<std::string> read_counter;  ///< the waiter's, if its target is 0
  std::optional<std::string> missing_fragments;

  bool operator==(const WaitResult&) const = default;
};

/// Reads each page once, however the releases are scattered over the pages, and keeps the order in which they were
/// added. Attributes that differ between the results become columns. Not thread-safe.
class Departures {
 public:
  /// The first `count` flowfiles of a stored waiter, each of which takes about `flowfile_bytes`.
  void add(const WaiterPlace& place, std::size_t count, std::size_t flowfile_bytes, WaitResult result);

  /// Flowfiles that leave as they arrive.
  void add(const WaitStart& start, Siblings flowfiles, WaitResult result);

  /// Whether further stored waiters should be left to another transaction, to bound the memory of this one.
  bool is_full() const;

  /// Takes the flowfiles out of their pages, and leaves this empty.
  void finish(WaiterPages& pages, Environment& environment, TimePoint now, SignalEffects& effects);

 private:
  struct Departure {
    WaiterPlace place;
    std::size_t count = 0;
    std::size_t result = 0;  ///< these two are indexes
    std::size_t start = 0;
    bool is_stored = false;
    Siblings flowfiles;
    std::string_view relationship;
  };

  std::size_t share(WaitResult result);
  std::size_t share(const WaitStart& start);
  void take_from(WaiterPage& page, std::span<Departure* const> departures, SignalEffects& effects);
  void set_attributes(std::span<Departure* const> departures, Environment& environment, TimePoint now,
                      SignalEffects& effects);
  void add_release(const Departure& departure, Siblings flowfiles, SignalEffects& effects) const;

  std::vector<Departure> departures_;
  std::vector<WaitResult> results_;
  std::vector<WaitStart> starts_;
  std::size_t memory_bytes_ = 0;

  /// The flowfiles after the first group, of the few departures that end up in several.
  std::multimap<const Departure*, Siblings> further_groups_;
};

}  // namespace sluice::waiting
