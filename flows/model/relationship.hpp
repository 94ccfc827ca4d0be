#pragma once

// The handle by which a processor says where a flowfile goes.

#include <cstdint>

namespace sluice {

/// One of a processor's relationships, such as `success`. Setup::relationship() gives it; Step::fail() and Step::park()
/// give special ones.
struct Relationship {
  std::uint32_t index = 0;

  bool operator==(const Relationship&) const = default;
};

}  // namespace sluice
