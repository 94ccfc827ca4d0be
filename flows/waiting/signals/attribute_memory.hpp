#pragma once

// What a parked flowfile's attributes take when it is read back, to bound pages and transactions.

#include <cstddef>

#include <sluice/flows/model/attribute_columns.hpp>
#include <sluice/flows/model/flowfile.hpp>

namespace sluice::waiting {

struct AttributeMemory {
  static AttributeMemory of(const Traits& traits) {
    AttributeMemory memory;
    for (const AttributeLayer* layer = traits.attributes.get(); layer != nullptr; layer = layer->below.get()) {
      memory.shared += layer->changes.text_bytes();
      if (layer->columns) memory.own += layer->columns->memory_bytes() / layer->columns->serials().size();
    }
    return memory;
  }

  std::size_t shared = 0;  ///< by all siblings
  std::size_t own = 0;     ///< on average
};

}  // namespace sluice::waiting
