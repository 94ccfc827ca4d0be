#pragma once

// Avro's binary encoding of integers, strings and item counts, from which all its other encodings are built.

#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/flows/base/error.hpp>

namespace sluice::formats::avro {

class TruncatedInput : public Error {
 public:
  explicit TruncatedInput(std::uint64_t missing) : Error("it is cut short or damaged"), missing_bytes(missing) {}

  std::uint64_t missing_bytes;  ///< at the least
};

/// Each take function removes what it reads from the front of `in`. It throws TruncatedInput if `in` is too short, and
/// Error if the bytes are invalid.
inline std::string_view take_fixed(std::string_view& in, std::uint64_t size) {
  if (size > in.size()) throw TruncatedInput(size - in.size());
  const std::string_view bytes = in.substr(0, size);
  in.remove_prefix(size);
  return bytes;
}

inline std::int64_t take_long(std::string_view& in) {
  std::uint64_t bits = 0;
  for (unsigned shift = 0;; shift += 7) {
    const std::uint64_t byte = static_cast<unsigned char>(take_fixed(in, 1).front());
    if (shift == 63 && byte > 1) throw Error("it is damaged: a number has more than 64 bits");
    bits |= (byte & 0x7FU) << shift;
    if (byte < 0x80) return static_cast<std::int64_t>((bits >> 1U) ^ (0 - (bits & 1U)));
  }
}

inline std::uint64_t take_size(std::string_view& in) {
  const std::int64_t size = take_long(in);
  if (size < 0) throw Error("it is damaged: a size is {}", size);
  return static_cast<std::uint64_t>(size);
}

inline std::string_view take_bytes(std::string_view& in) { return take_fixed(in, take_size(in)); }

/// How many items of an array or a map come next. After the last it is 0.
inline std::uint64_t take_count(std::string_view& in) {
  const std::int64_t count = take_long(in);
  if (count >= 0) return static_cast<std::uint64_t>(count);
  take_size(in);
  return 0 - static_cast<std::uint64_t>(count);
}

inline void put_long(std::int64_t number, std::string& out) {
  std::uint64_t bits = (static_cast<std::uint64_t>(number) << 1U) ^ (number < 0 ? UINT64_MAX : 0);
  for (; bits >= 0x80; bits >>= 7U) out += static_cast<char>(bits | 0x80U);
  out += static_cast<char>(bits);
}

inline void put_bytes(std::string_view bytes, std::string& out) {
  put_long(std::ssize(bytes), out);
  out += bytes;
}

}  // namespace sluice::formats::avro
