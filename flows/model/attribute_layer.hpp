#pragma once

// A flowfile's attributes are a stack of immutable layers, one for each processor that changed them. So flowfiles with
// the same history share them, and setting an attribute copies none of the others.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <sluice/flows/model/attributes.hpp>

namespace sluice {

class AttributeColumns;

/// Changes on top of an older layer. A lookup tries `columns`, then `changes`, and then the layer below.
struct AttributeLayer {
  AttributeChanges changes;                         ///< what is the same for all its flowfiles
  std::shared_ptr<const AttributeColumns> columns;  ///< what differs between them; may be null
  std::shared_ptr<const AttributeLayer> below;

  /// stack() flattens a stack that would be deeper.
  static constexpr std::uint32_t max_depth = 12;

  // These four cover the layers below too.
  std::uint32_t depth = 1;
  std::size_t memory_bytes = 0;
  std::size_t flowfile_bytes = 0;  ///< at least what the attributes of any one flowfile take
  std::size_t column_rows = 0;     ///< the most flowfiles that any of the columns have cells for

  /// Puts the changes on top of `below`, which may be null. Flattens a deep stack, so that a loop does not slow
  /// lookups. Throws Error if one flowfile's attributes may then take more than `max_attribute_bytes`.
  static std::shared_ptr<const AttributeLayer> stack(std::shared_ptr<const AttributeLayer> below,
                                                     AttributeChanges changes,
                                                     std::shared_ptr<const AttributeColumns> columns = nullptr);

  /// The same attributes for the flowfiles with these rising serials, without the cells of any others. It shares the
  /// layers that lose nothing, and so may be `top` itself.
  static std::shared_ptr<const AttributeLayer> select(const std::shared_ptr<const AttributeLayer>& top,
                                                      std::span<const std::uint64_t> serials);
};

}  // namespace sluice
