#pragma once

// An index of the flowfiles that a transaction took. It finds, for each flowfile that came out, the state in which it
// went in.

#include <cstdint>
#include <functional>
#include <vector>

#include <sluice/storage/provenance/event.hpp>

namespace sluice::provenance {

/// Not thread-safe.
class InputIndex {
 public:
  /// The flowfiles must outlive the index. Add them all before the first match().
  void add(const Siblings& siblings);
  void add(const Batch& batch);

  /// Visits `after` in consecutive parts, each with its earlier state, or with an empty one if it is new. Where the
  /// content and the measure are unchanged, `before` shares the rows of `after`.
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
