#pragma once

// How far a consumer is behind.

#include <cstdint>
#include <optional>
#include <string>

namespace sluice {

/// The messages that a broker holds for a source, and that the source has not yet taken.
struct ConsumerLag {
  std::string topic;  ///< or the queue
  std::optional<std::int32_t> partition;
  std::uint64_t messages = 0;
};

}  // namespace sluice
