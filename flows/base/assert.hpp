#pragma once

// Checks of Sluice's own invariants. They stay on in release builds: a process that has lost track of its data must
// not commit any more, and the next start recovers from the last commit. Anything that a user, a disk or another node
// can cause is an Error instead.

namespace sluice {

/// Prints the place and the condition on standard error, and aborts the process.
[[noreturn]] [[gnu::cold]] void assertion_failed(const char* condition, const char* file, int line) noexcept;

}  // namespace sluice

#define SLUICE_ASSERT(...) \
  ((__VA_ARGS__) ? static_cast<void>(0) : ::sluice::assertion_failed(#__VA_ARGS__, __FILE_NAME__, __LINE__))
