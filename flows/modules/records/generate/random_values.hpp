#pragma once

// Makes random values of the types of a schema.

#include <sluice/flows/modules/records/generate/value_kinds.hpp>

namespace sluice::records_module {

/// The values are stored in the arena.
struct RandomValues {
  RandomSource& random;
  records::Arena& arena;
  std::int64_t null_percent = 0;  ///< the chance of null, where the type allows it

  bool draws_null(const records::Type& type) const {
    return type.is_nullable && null_percent > 0 && random.between(0, 99) < null_percent;
  }

  /// `depth` is how many records are around the value. Throws Error if the schema allows no value of a finite size.
  records::Value of(const records::Schema& schema, std::size_t depth = 0) const;
  records::Value of(const records::Type& type, std::size_t depth) const;
};

}  // namespace sluice::records_module
