#pragma once

// What the fragments of a split inherit of their parent's attributes. They cannot share the parent's layers, in which
// some values depend on the row, since a fragment has a row of its own.

#include <memory>
#include <vector>

#include <sluice/flows/model/flowfile.hpp>

namespace sluice::session {

/// Not thread-safe.
class FragmentAttributes {
 public:
  /// Puts the values that are the parent's own into `own`, as text. Returns a layer with all others, which is the same
  /// object for parents that are siblings. The parent must have no changes.
  std::shared_ptr<const AttributeLayer> inherit(const FlowFile& parent, AttributeChanges& own);

 private:
  std::shared_ptr<const AttributeLayer> last_parents_;
  std::shared_ptr<const AttributeLayer> shared_;
  std::vector<AttributeKey> keys_;
};

}  // namespace sluice::session
