#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sluice::content {

inline constexpr std::size_t checksum_bytes = 8;

/// XXH3, 64 bits, with no seed.
std::uint64_t checksum_of(std::string_view bytes);

/// Both use `checksum_bytes` at `place`, low byte first.
void store_checksum(std::uint64_t checksum, char* place);
std::uint64_t load_checksum(const char* place);

/// What follows a value in the database. It covers the key too.
std::uint64_t record_checksum(std::string_view key, std::string_view value);

/// The value without its checksum, or nothing if they do not match.
std::optional<std::string_view> checked_value(std::string_view key, std::string_view stored);

}  // namespace sluice::content
