#pragma once

// The binary encoding of everything that Sluice stores or sends to another node: numbers, texts, times and uuids, one
// after another with no field names. A change here changes the disk format.

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include <sluice/flows/base/attribute_map.hpp>
#include <sluice/flows/base/term.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/base/uuid.hpp>

namespace sluice {

/// Writes the eight bytes of Encoder::ordered(), and returns their end.
inline char* write_ordered(std::uint64_t value, char* out) {
  if constexpr (std::endian::native == std::endian::little) value = __builtin_bswap64(value);
  std::memcpy(out, &value, sizeof value);
  return out + sizeof value;
}

/// The most bytes that Encoder::number() takes.
inline constexpr std::size_t max_number_bytes = 10;

/// These write the bytes of Encoder::number() and Encoder::integer(), and return their end.
inline char* write_number(std::uint64_t value, char* out) {
  for (; value >= 0x80; value >>= 7U) *out++ = static_cast<char>(value | 0x80U);
  *out = static_cast<char>(value);
  return out + 1;
}
inline char* write_integer(std::int64_t value, char* out) {
  return write_number((static_cast<std::uint64_t>(value) << 1U) ^ static_cast<std::uint64_t>(value >> 63), out);
}

/// Builds the bytes of a stored key or value. They are the same on every machine.
class Encoder {
 public:
  Encoder() = default;
  explicit Encoder(std::string_view start) : bytes_(start) {}

  /// Seven bits a byte, low bits first.
  Encoder& number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes_.push_back(static_cast<char>(value | 0x80U));
    bytes_.push_back(static_cast<char>(value));
    return *this;
  }
  Encoder& integer(std::int64_t value) {
    return number((static_cast<std::uint64_t>(value) << 1U) ^ static_cast<std::uint64_t>(value >> 63));
  }
  /// Eight bytes, high byte first, so that keys sort as the numbers do.
  Encoder& ordered(std::uint64_t value);
  Encoder& flag(bool value) { return number(value ? 1 : 0); }
  Encoder& text(std::string_view value) { return number(value.size()).raw(value); }
  Encoder& uuid(const Uuid& value) { return ordered(value.high).ordered(value.low); }
  Encoder& time(TimePoint value) { return integer(value.time_since_epoch().count()); }
  Encoder& ordered_time(TimePoint value) {
    return ordered(value < TimePoint{} ? 0 : static_cast<std::uint64_t>(value.time_since_epoch().count()));
  }
  Encoder& term(const Term& value) { return number(value.number).number(value.primary); }
  Encoder& attributes(const AttributeMap& value);
  Encoder& raw(std::string_view value) {
    bytes_.append(value);
    return *this;
  }

  /// Adds bytes for the caller to fill, and returns the first.
  char* extend(std::size_t count) {
    bytes_.resize(bytes_.size() + count);
    return bytes_.data() + bytes_.size() - count;
  }

  std::size_t size() const { return bytes_.size(); }
  void reserve(std::size_t size) { bytes_.reserve(size); }
  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// Reads what an Encoder wrote. Throws Error if the bytes end too soon.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t number() {
    if (rest_.empty() || static_cast<unsigned char>(rest_.front()) >= 0x80) return long_number();
    const auto value = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    return value;
  }
  std::int64_t integer() {
    const std::uint64_t value = number();
    return static_cast<std::int64_t>((value >> 1U) ^ (0 - (value & 1U)));
  }
  std::uint64_t ordered();
  bool flag() { return number() != 0; }
  std::string_view text() { return raw(number()); }
  Uuid uuid();
  TimePoint time() { return TimePoint(Duration(integer())); }
  TimePoint ordered_time() { return TimePoint(Duration(ordered())); }
  MemberId member() { return static_cast<MemberId>(number()); }
  Term term() { return {static_cast<std::uint32_t>(number()), member()}; }
  AttributeMap attributes();
  std::string_view raw(std::size_t size);

  /// A number of items that are still to be read, each of at least one byte.
  std::size_t count();
  bool at_end() const { return rest_.empty(); }

  /// What has not been read yet.
  std::string_view rest() const { return rest_; }

 private:
  std::uint64_t long_number();

  std::string_view rest_;
};

/// 128 bits that stand for a text of any length in a key.
Uuid digest(std::string_view text);

}  // namespace sluice
