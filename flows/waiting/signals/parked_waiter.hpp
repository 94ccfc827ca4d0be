#pragma once

// The stored form of flowfiles that a Wait processor has parked on a signal.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/waiting/signals/signal_counts.hpp>

namespace sluice::waiting {

/// Siblings that wait for the same thing, as the SignalTable stores them.
///
/// The key is the signal, the splitter and split whose fragments count, the counter, the target and the order of
/// arrival. So an update finds the waiters that it may have satisfied without passing any other.
struct ParkedWaiter {
  /// The lengths of a key up to and including each part.
  static constexpr std::size_t signal_end = 1 + 16;
  static constexpr std::size_t splitter_end = signal_end + 8;
  static constexpr std::size_t scope_end = splitter_end + 16;
  static constexpr std::size_t counter_end = scope_end + 8;
  static constexpr std::size_t target_end = counter_end + 8;

  static constexpr std::string_view prefix = "w";
  static constexpr std::string_view deadline_prefix = "e";

  std::string processor;
  Waiter waiter;
  Siblings flowfiles;
  TimePoint since;
  std::uint64_t order = 0;
  /// Set if the flowfiles are proxies, without content, for those that another node holds under this ticket.
  std::optional<Uuid> ticket;

  /// Encodes all but `order`.
  StoredValue record() const;
  static ParkedWaiter from(const StoredValue& record);

  static ParkedWaiter decode(std::string_view key, const StoredValue& record);
  static ParkedWaiter load(const Table& table, const std::string& key) { return decode(key, table.get(key).value()); }

  static std::optional<ParkedWaiter> with_ticket(const Table& table, const Uuid& ticket);

  /// Walks through all in the order of their deadlines, which for one processor is that of arrival. `position` starts
  /// empty. Skips any that leave the table meanwhile.
  static std::optional<ParkedWaiter> next(const Table& table, std::string& position);

  static std::string scope_prefix(const Uuid& signal, const Split* scope);
  static std::string deadline_key(TimePoint deadline);
  static std::uint64_t order_in(std::string_view key);

  /// The split whose fragments it counts, or null for all.
  const Split* scope() const { return waiter.own_fragments ? flowfiles.traits->split.get() : nullptr; }

  void store(Table& table, const Uuid& signal) const;
  void erase(Table& table, const Uuid& signal) const;

  /// `part` of the flowfiles, with the attributes that they leave with.
  Siblings leaving(Siblings part, const SignalView& view, TimePoint now, const AttributeMap& more = {}) const;

 private:
  std::string key(const Uuid& signal) const;
  std::string timer_key() const;
};

}  // namespace sluice::waiting
