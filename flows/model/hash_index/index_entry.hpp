#pragma once

// The stored form of one entry of a HashIndex. Its log records and its buckets are both lists of these.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include <endian.h>

#include <sluice/flows/base/encoding.hpp>

namespace sluice {

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): these are bytes, whose size first_of() has checked
/// A view of an encoded entry: the key, two bytes that give the value's size or say that there is none, and the value.
class IndexEntry {
 public:
  static constexpr std::size_t header_bytes = 18;
  static constexpr std::size_t max_value_bytes = 600;

  /// So many of the first bytes of a value that is stored apart are in its entry too.
  static constexpr std::size_t head_bytes = 16;

  /// Stand in the place of the size.
  static constexpr std::uint16_t erased = 0xffff;
  static constexpr std::uint16_t stored_apart = 0xfffe;  ///< the value is too large, and has a record of its own

  /// The first entry of a list. Throws Error if the list is cut short.
  static IndexEntry first_of(std::string_view list) {
    if (list.size() < header_bytes) Decoder(list).raw(header_bytes);
    const std::uint16_t tag = tag_at(list.data());
    const std::size_t size = header_bytes + (tag < stored_apart ? tag : tag == stored_apart ? head_bytes : 0);
    if (list.size() < size) Decoder(list).raw(size);
    return IndexEntry({list.data(), size});
  }

  /// The same, and removes it from the list.
  static IndexEntry take_from(std::string_view& list) {
    const IndexEntry entry = first_of(list);
    list.remove_prefix(entry.bytes_.size());
    return entry;
  }

  static void append(std::string& list, const Uuid& key, std::uint16_t tag, std::string_view value) {
    char header[header_bytes];  // NOLINT(*-avoid-c-arrays)
    write_ordered(key.low, write_ordered(key.high, header));
    const std::uint16_t stored_tag = htole16(tag);
    std::memcpy(header + 16, &stored_tag, sizeof stored_tag);
    list.append(header, header_bytes).append(value);
  }

  Uuid key() const { return {word_at(bytes_.data()), word_at(bytes_.data() + 8)}; }
  bool is_erased() const { return tag_at(bytes_.data()) == erased; }
  bool is_stored_apart() const { return tag_at(bytes_.data()) == stored_apart; }
  std::string_view value() const { return bytes_.substr(header_bytes); }
  std::string_view bytes() const { return bytes_; }

 private:
  explicit IndexEntry(std::string_view bytes) : bytes_(bytes) {}

  static std::uint64_t word_at(const char* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return be64toh(word);
  }
  static std::uint16_t tag_at(const char* entry) {
    std::uint16_t tag = 0;
    std::memcpy(&tag, entry + 16, sizeof tag);
    return le16toh(tag);
  }

  std::string_view bytes_;
};
// NOLINTEND(bugprone-suspicious-stringview-data-usage)

}  // namespace sluice
