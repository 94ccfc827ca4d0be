#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <sluice/storage/provenance/event.hpp>

namespace sluice::provenance {

/// The flowfiles that a transaction took, for telling what those that it put out were before.
class InputIndex {
 public:
  /// The flowfiles must outlive it. All are added before the first match().
  void add(const Siblings& siblings);
  void add(const Batch& batch);

  /// Hands over the siblings in parts and in order, each with what it was, or with nothing if it is new. Where content
  /// and measure are as they were, `before` has the very rows of `after`.
  void match(const Siblings& after, const std::function<void(Transition)>& visit);

 private:
  struct Slot {
    const Siblings* group = nullptr;
    const Row* row = nullptr;
  };

  const Siblings* holder_of(const Siblings& after) const;
  bool has_seed(const Uuid& seed);
  Slot& slot_of(const Uuid& seed, std::uint64_t serial);
  void fill_slots();

  std::vector<const Siblings*> groups_;
  std::vector<const Siblings*> large_groups_;
  std::vector<Uuid> seeds_;  ///< sorted, once they are needed
  std::vector<Slot> slots_;  ///< a hash table of all rows, once it is needed
};

}  // namespace sluice::provenance
