#pragma once

// The identifier of a flowfile, which is also used for any other 128-bit value, such as a hash in a stored key.

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace sluice {

/// 128 random bits. One serves as the seed of many others, so that a batch stores one seed and not a uuid a flowfile.
struct Uuid {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  /// The uuid with this number in the family that this one seeds.
  Uuid derive(std::uint64_t serial) const;

  /// The usual 36 characters, marked as version 4.
  std::string text() const;

  /// The same without allocating.
  using Text = std::array<char, 36>;
  std::string_view text(Text& buffer) const;

  auto operator<=>(const Uuid&) const = default;
};

}  // namespace sluice
