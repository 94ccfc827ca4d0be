#pragma once

// Times, durations and byte sizes, and how users write and read them.

#include <chrono>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice {

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::sys_time<Duration>;

struct ByteSize {
  std::uint64_t bytes = 0;
  auto operator<=>(const ByteSize&) const = default;
};

constexpr ByteSize kibibytes(std::uint64_t count) { return {count << 10U}; }
constexpr ByteSize mebibytes(std::uint64_t count) { return {count << 20U}; }
constexpr ByteSize gibibytes(std::uint64_t count) { return {count << 30U}; }

inline std::int64_t epoch_millis(TimePoint time) {
  return std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count();
}

/// Reads a size such as `1 GB` (2^30 bytes) or `1.5kb`. Throws Error.
ByteSize parse_size(std::string_view text);

/// Reads a duration such as `10 min` or `0.5 sec`, of at most 100 years. Throws Error.
Duration parse_duration(std::string_view text);

/// Reads a whole number with an optional sign, and nothing around it.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// Reads `true` or `false` in any letter case. Throws Error.
bool parse_boolean(std::string_view text);

/// For people: `954.6 MB`, `250 ms`, `10 min`.
std::string to_text(ByteSize size);
std::string to_text(Duration duration);

/// `2025-03-01T14:30:00.000Z`
std::string utc_text(TimePoint time);

}  // namespace sluice
