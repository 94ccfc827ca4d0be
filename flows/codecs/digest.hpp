#pragma once

// Cryptographic hashes. They come from OpenSSL, except for those that version 3.0 lacks: see md2.hpp and blake2b.hpp.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace sluice::codecs {

enum class DigestAlgorithm : std::uint8_t {
  md2,
  md5,
  sha1,
  sha224,
  sha256,
  sha384,
  sha512,
  sha512_224,
  sha512_256,
  sha3_224,
  sha3_256,
  sha3_384,
  sha3_512,
  blake2b_160,
  blake2b_256,
  blake2b_384,
  blake2b_512,
};

struct DigestValue {
  std::string_view bytes() const { return {reinterpret_cast<const char*>(data.data()), size}; }

  /// In lower case.
  std::string hexadecimal() const;

  std::array<std::uint8_t, 64> data{};
  std::size_t size = 0;
};

/// Hashes bytes that come in pieces. Not thread-safe.
class Digest {
 public:
  /// Throws Outage if the system's OpenSSL is configured not to offer the algorithm.
  static std::unique_ptr<Digest> create(DigestAlgorithm algorithm);

  virtual ~Digest() = default;

  virtual void update(std::string_view bytes) = 0;

  /// Call it once, after the last update().
  virtual DigestValue finish() = 0;
};

DigestValue digest_of(DigestAlgorithm algorithm, std::string_view bytes);

}  // namespace sluice::codecs
