#pragma once

// A signal's entry in the HashIndex. For most signals that is all there is: the root of the counts, and a few waiters.

#include <functional>
#include <optional>
#include <vector>

#include <sluice/flows/model/hash_index/hash_index.hpp>
#include <sluice/flows/waiting/signals/signal_counts.hpp>
#include <sluice/flows/waiting/signals/signal_waiters.hpp>

namespace sluice::waiting {

/// One signal, read into memory. Only one object at a time may change a signal. The table, the index and the name must
/// outlive it. Not thread-safe.
class StoredSignal {
 public:
  StoredSignal(Table& table, HashIndex& index, const SignalName& name, TimePoint now)
      : StoredSignal(table, index, name, key_of(name), now) {}
  StoredSignal(Table& table, HashIndex& index, const SignalName& name, const Uuid& key, TimePoint now);

  /// Puts any changes into the index.
  void save();

  struct Names {
    std::vector<SignalName> names;
    std::optional<Uuid> next;  ///< where to go on, unless these were the last
  };

  /// Up to `limit` of the signals that have counts, from a key on.
  static Names with_counts(HashIndex& index, const Uuid& from, std::size_t limit);

  /// Only a signal with counts has its name stored. For others the result is empty.
  static SignalName name_of(HashIndex& index, const Uuid& key);

  /// Visits the waiters of each signal that has some, while `visit` returns true.
  static void for_each_awaited(Table& table, HashIndex& index,
                               const std::function<bool(const Uuid& key, const SignalWaiters&)>& visit);

  SignalCounts counts;
  SignalWaiters waiters;

 private:
  HashIndex& index_;
  bool is_stored_ = false;
};

}  // namespace sluice::waiting
