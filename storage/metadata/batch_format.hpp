#pragma once

// The numbers that the writer and the reader of stored batches agree on. docs/internals/disk-format.md explains them.

#include <cstdint>

namespace sluice::metadata::batch_format {

// A shared object is written where it is first used. After that its number stands for it.
inline constexpr std::uint64_t no_object = 0;
inline constexpr std::uint64_t new_object = 1;
inline constexpr std::uint64_t first_known = 2;

inline constexpr std::uint64_t fragment_bit = 1;
inline constexpr std::uint64_t term_bit = 2;
inline constexpr std::uint64_t failures_bit = 4;
inline constexpr std::uint64_t replayed_bit = 8;

// A layer's columns take the place of one of its changes, with one of these for an AttributeChanges::Source.
inline constexpr std::uint64_t columns_here = 6;
inline constexpr std::uint64_t columns_elsewhere = 7;

}  // namespace sluice::metadata::batch_format
