#pragma once

// The checksums that protect content blocks, database values and provenance blocks.

#include <cstdint>
#include <optional>
#include <string_view>

namespace sluice::content {

inline constexpr std::size_t checksum_bytes = 8;

/// XXH3, 64 bits, with no seed.
std::uint64_t checksum_of(std::string_view bytes);

/// Both access `checksum_bytes` at `address`, low byte first.
void store_checksum(std::uint64_t checksum, char* address);
std::uint64_t load_checksum(const char* address);

/// The checksum that is stored after a value in the database. It covers the key too.
std::uint64_t record_checksum(std::string_view key, std::string_view value);

/// The value without its checksum, or nothing if they do not match.
std::optional<std::string_view> checked_value(std::string_view key, std::string_view stored);

}  // namespace sluice::content
