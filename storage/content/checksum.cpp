#include <bit>
#include <cstring>

// Not xxHash's variant for the widest vector instructions, after which other code on the thread runs several times
// slower.
#include <xxhash.h>

#include <sluice/storage/content/checksum.hpp>

namespace sluice::content {

static_assert(std::endian::native == std::endian::little);

std::uint64_t checksum_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

void store_checksum(std::uint64_t checksum, char* address) { std::memcpy(address, &checksum, checksum_bytes); }

std::uint64_t load_checksum(const char* address) {
  std::uint64_t checksum = 0;
  std::memcpy(&checksum, address, checksum_bytes);
  return checksum;
}

std::uint64_t record_checksum(std::string_view key, std::string_view value) {
  return std::rotl(checksum_of(key), 1) ^ checksum_of(value);
}

std::optional<std::string_view> checked_value(std::string_view key, std::string_view stored) {
  if (stored.size() < checksum_bytes) return std::nullopt;
  const std::string_view value = stored.substr(0, stored.size() - checksum_bytes);
  if (load_checksum(stored.data() + value.size()) != record_checksum(key, value)) return std::nullopt;
  return value;
}

}  // namespace sluice::content
