#include <algorithm>

#include <sluice/flows/waiting/signals/release_rules.hpp>

namespace sluice::waiting {
namespace {

bool may_name(const SignalClaim& claim, const SignalName& signal) {
  return claim.space == signal.space && (!claim.is_identifier_fixed || claim.identifier == signal.id);
}

}  // namespace

SignalCounts::Tracking ReleaseRules::tracking_for(const SignalName& signal) const {
  using Tracking = SignalCounts::Tracking;
  Tracking tracking = Tracking::none;
  for (const auto& [processor, rules] : rules_) {
    if (!may_name(rules.claim, signal)) continue;
    if (rules.claim.own_fragments) return Tracking::counts;
    if (!rules.claim.may_be_gate) tracking = Tracking::marks;
  }
  return tracking;
}

bool ReleaseRules::keeps(const SignalName& signal, const Counters& counters) const {
  return std::ranges::any_of(rules_, [&](const auto& rules) {
    const SignalClaim& claim = rules.second.claim;
    const bool hands_out_permits = claim.is_identifier_fixed && !claim.own_fragments;
    return (claim.may_be_gate || hands_out_permits) && may_name(claim, signal) &&
           (claim.counter.value_or("").empty() || counters.contains(*claim.counter));
  });
}

bool ReleaseRules::parks(const std::string& processor) const {
  const auto rules = rules_.find(processor);
  return rules == rules_.end() || rules->second.parks;
}

bool ReleaseRules::expired_return(const std::string& processor) const {
  const auto rules = rules_.find(processor);
  return rules == rules_.end() || rules->second.expired_return;
}

/// A Wait with a target of 0 reads counters, and takes those that nothing else may need.
void ReleaseRules::take_counters(StoredSignal& signal, const Demand& reader, const SignalView& view) const {
  if (view.counters.empty() || !signal.waiters.empty()) return;
  for (const auto& [counter, count] : view.counters) {
    if ((reader.counter.empty() || reader.counter == counter) && !is_claimed(signal.counts.name(), reader, counter))
      signal.counts.reset(counter);
  }
  signal.counts.forget_if_spent();
}

ReleaseRules::Grant ReleaseRules::grant(StoredSignal& signal, const Demand& demand, std::size_t count) const {
  SignalCounts& counts = signal.counts;
  Grant grant{0, counts.view(demand.scope, demand.counter)};
  const SignalView& view = grant.view;
  const bool spends = demand.target > 0 && demand.releasable > 0;
  const bool has_pass = spends && view.passes > 0;
  if (!has_pass && demand.target > 0 &&
      (view.count(demand.counter) < demand.target ||
       counts.progress(view, demand.scope, demand.counter) < demand.target)) {
    return grant;
  }

  grant.count = count;
  if (spends) {
    const std::int64_t passes = has_pass ? view.passes : demand.releasable;
    grant.count = std::min(count, static_cast<std::size_t>(passes));
    counts.spend(demand.scope, demand.counter, has_pass ? 0 : demand.target,
                 passes - static_cast<std::int64_t>(grant.count));
  } else if (demand.releasable > 0) {
    grant.count = std::min(count, static_cast<std::size_t>(demand.releasable));
    take_counters(signal, demand, view);
  }
  return grant;
}

bool ReleaseRules::is_claimed(const SignalName& signal, const Demand& gone, const std::string& counter) const {
  const auto own = rules_.find(gone.processor);
  return std::ranges::any_of(rules_, [&](const auto& other) {
    const SignalClaim& claim = other.second.claim;
    if (claim.space != signal.space) return false;
    if (!claim.counter) return counter != consumed_counter;
    if (other.first == gone.processor) return false;
    // A Wait on the total names no counter, and claims them only if it spells the signal the same way.
    if (claim.counter->empty()) return own != rules_.end() && claim.identifier == own->second.claim.identifier;
    return *claim.counter == counter;
  });
}

void ReleaseRules::drop_unneeded_counts(StoredSignal& signal, const Demand& gone, bool expired) const {
  SignalCounts& counts = signal.counts;
  if (gone.releasable == 0 || gone.target == 0) return;
  const Split* scope = gone.scope;
  if (scope == nullptr) {
    if (!expired) counts.forget_if_spent();
    return;
  }
  if (!expired) counts.set_expired(*scope, false);
  if (signal.waiters.first(WaiterKey::of_scope(scope), WaiterKey::to_scope) ||
      counts.view(scope, gone.counter).passes > 0)
    return;

  // A surplus stays for a clone of the flowfile that may yet come, however the batches fell.
  const SignalView own{counts.own(*scope)};
  const bool surplus = !expired && own.count(gone.counter) != 0;
  counts.drop(*scope, [&](const std::string& counter) {
    if (surplus && (gone.counter.empty() || counter == gone.counter)) return true;
    return own.count(counter) != 0 && is_claimed(counts.name(), gone, counter);
  });
  if (!expired) counts.forget_if_spent();
}

}  // namespace sluice::waiting
