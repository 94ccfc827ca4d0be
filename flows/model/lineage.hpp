#pragma once

// Records where new flowfiles came from, for provenance and for the counting of descendants, and gives clones their
// uuids.

#include <memory>
#include <vector>

#include <sluice/flows/model/flowfile.hpp>

namespace sluice {

/// Where a set of new flowfiles came from. Its members are those whose Traits::seed is `seed`.
struct LineageOrigin {
  enum class Kind { created, split, cloned };

  Kind kind;
  Uuid seed;
  /// For a split, the uuid of the flowfile that was cut. For clones, the seed of the originals, whose serials they
  /// keep.
  Uuid parent;
  bool is_followed = false;  ///< see Split

  bool operator==(const LineageOrigin&) const = default;
};

/// The same traits for flowfiles whose uuids follow from another seed.
std::shared_ptr<Traits> reseed(const Traits& traits, const Uuid& seed);

/// Gives clones their uuids. One cloner makes at most one clone of any flowfile, and clones of siblings are siblings.
class Cloner {
 public:
  explicit Cloner(const Uuid& random) : random_(random) {}

  std::shared_ptr<const Traits> clone(const std::shared_ptr<const Traits>& traits, std::vector<LineageOrigin>& origins);

 private:
  Uuid random_;
  std::shared_ptr<const Traits> last_original_;
  std::shared_ptr<const Traits> last_clone_;
};

}  // namespace sluice
