#pragma once

// Tells, for each flowfile of a Transition, whether the processor gave it new content or new attributes. Siblings can
// differ in both, and the answer for one does not depend on which others came with it.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <sluice/flows/model/attribute_columns.hpp>
#include <sluice/storage/provenance/event.hpp>

namespace sluice::provenance {

/// Flowfiles that follow each other in a transition, and for which the answer is the same.
struct ChangeRun {
  bool has_changed = false;
  std::size_t end = 0;  ///< the index after the last
};

/// The run that begins at `first`. The transition must have a `before`.
ChangeRun content_changes(const Transition& transition, std::size_t first);

/// An attribute that is set counts as changed, even if its value stays. The transitions that it is asked about must
/// have a `before`, and their layers must outlive it. Not thread-safe.
class AttributeChangeDetector {
 public:
  /// The run that begins at `first`, and ends at `limit` at the latest.
  ChangeRun changes(const Transition& transition, std::size_t first, std::size_t limit);

 private:
  enum class Method : std::uint8_t { none_changed, all_changed, by_cells, by_values };

  void prepare(const AttributeLayer* before, const AttributeLayer* after);
  bool has_cell(std::uint64_t serial) const;
  bool has_other_values(const Transition& transition, std::size_t index) const;

  // How the last pair of layers is compared.
  std::pair<const AttributeLayer*, const AttributeLayer*> layers_{};
  Method method_ = Method::none_changed;
  std::vector<AttributeKey> names_;  ///< that may differ, for Method::by_values
};

}  // namespace sluice::provenance
