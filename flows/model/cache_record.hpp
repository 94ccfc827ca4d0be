#pragma once

// How an entry of the flow's cache is stored in the shared state.

#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/base/encoding.hpp>

namespace sluice {

struct CacheRecord {
  /// A key is this letter and 16 bytes of a digest that resists collisions. Format 1 had all 32 bytes of the digest,
  /// and `e` for the entries that expire.
  static constexpr char key_letter = 'l';
  static constexpr std::size_t digest_bytes = 16;

  /// The digest in a key of either format. Nothing if it is not a key of the cache.
  static std::optional<Uuid> digest_in(std::string_view key) {
    const bool is_old = key.size() == 1 + 2 * digest_bytes && (key[0] == key_letter || key[0] == 'e');
    if (!is_old && (key.size() != 1 + digest_bytes || key[0] != key_letter)) return std::nullopt;
    return Decoder(key.substr(1)).uuid();
  }

  /// `value` is then a view of the bytes.
  static CacheRecord decode(std::string_view bytes) {
    Decoder in(bytes);
    return {in.ordered_time(), in.ordered_time(), in.rest()};
  }

  std::string encode() const {
    Encoder out;
    out.reserve(2 * sizeof(TimePoint) + value.size());
    return out.ordered_time(until).ordered_time(written).raw(value).take();
  }

  TimePoint until;  ///< when it expires
  TimePoint written;
  std::string_view value;
};

}  // namespace sluice
