#pragma once

// When a waiter may leave, what it takes from the signal, and which counts go with it.

#include <functional>
#include <map>
#include <string>

#include <sluice/flows/waiting/signals/stored_signal.hpp>
#include <sluice/flows/waiting/signals/wait_rules.hpp>

namespace sluice::waiting {

/// What a waiter asks of its signal.
struct Demand {
  const std::string& processor;  ///< needed only with a scope, or a target of 0
  const std::string& counter;
  std::int64_t target;
  std::int64_t releasable;
  const Split* scope;
};

/// Immutable.
class ReleaseRules {
 public:
  /// `rules` is by processor name.
  explicit ReleaseRules(std::map<std::string, WaitRules> rules) : rules_(std::move(rules)) {}

  SignalCounts::Tracking tracking_for(const SignalName& signal) const;

  /// Whether the counts must stay, however long no one has claimed them.
  bool keeps(const SignalName& signal, const Counters& counters) const;

  // See WaitRules. Both hold for an unknown processor: a proxy may come from a node with another version of the flow.
  bool parks(const std::string& processor) const;
  bool expired_return(const std::string& processor) const;

  struct Grant {
    std::size_t count = 0;
    SignalView view;  ///< before anything was taken
  };

  /// Takes from the signal what lets the next of `count` flowfiles leave. The result's count is 0 if none may.
  Grant grant(StoredSignal& signal, const Demand& demand, std::size_t count) const;

  /// Removes what no one needs once a waiter has gone.
  void drop_unneeded_counts(StoredSignal& signal, const Demand& gone, bool expired) const;

 private:
  void take_counters(StoredSignal& signal, const Demand& reader, const SignalView& view) const;
  bool is_claimed(const SignalName& signal, const Demand& gone, const std::string& counter) const;

  std::map<std::string, WaitRules> rules_;
};

}  // namespace sluice::waiting
