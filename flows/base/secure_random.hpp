#pragma once

// Random numbers from the kernel, fit for tokens and identifiers.

#include <cstdint>

namespace sluice {

/// Each thread fetches many at once, and a forked process never gets those of its parent. Throws Outage if the kernel
/// gives none.
std::uint64_t secure_random_bits();

}  // namespace sluice
