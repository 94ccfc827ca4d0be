#pragma once

// An index of the flowfiles that a transaction took. It finds, for each flowfile that came out, the state in which it
// went in. Flowfiles mostly leave in the order in which they came, so it walks along the input, and builds a hash table
// only once walking has cost too much.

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

  /// Visits `after` in consecutive parts, each with its earlier state, or with an empty one if it is new. Where no row
  /// of a part has changed, `before` and `after` share their rows.
  void match(const Siblings& after, const std::function<void(Transition)>& visit);

 private:
  /// Where an input flowfile is. Without a row it stands for none.
  struct Place {
    std::size_t group = 0;
    const Row* row = nullptr;
  };

  bool has_seed(const Uuid& seed);
  Place find(const Siblings& after, const Row& row);
  Place walk_to(const Siblings& after, const Row& row);
  Place& slot_of(const Uuid& seed, std::uint64_t serial);
  void fill_slots();
  Transition follow(Place start, const Siblings& after);

  std::vector<const Siblings*> groups_;
  std::size_t row_count_ = 0;
  std::vector<Uuid> seeds_;   ///< sorted, once they are needed
  Place cursor_;              ///< the last flowfile that was found
  std::size_t steps_ = 0;     ///< of all walks so far
  std::vector<Place> slots_;  ///< a hash table of all rows, once it is needed
  std::vector<const Row*> found_;
};

}  // namespace sluice::provenance
