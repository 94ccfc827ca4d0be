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

struct DigestName {
  std::string_view name;
  DigestAlgorithm id;
};

/// Each algorithm by its usual name.
inline constexpr auto digest_names = std::to_array<DigestName>({
    {"MD2", DigestAlgorithm::md2},
    {"MD5", DigestAlgorithm::md5},
    {"SHA-1", DigestAlgorithm::sha1},
    {"SHA-224", DigestAlgorithm::sha224},
    {"SHA-256", DigestAlgorithm::sha256},
    {"SHA-384", DigestAlgorithm::sha384},
    {"SHA-512", DigestAlgorithm::sha512},
    {"SHA-512/224", DigestAlgorithm::sha512_224},
    {"SHA-512/256", DigestAlgorithm::sha512_256},
    {"SHA3-224", DigestAlgorithm::sha3_224},
    {"SHA3-256", DigestAlgorithm::sha3_256},
    {"SHA3-384", DigestAlgorithm::sha3_384},
    {"SHA3-512", DigestAlgorithm::sha3_512},
    {"BLAKE2-160", DigestAlgorithm::blake2b_160},
    {"BLAKE2-256", DigestAlgorithm::blake2b_256},
    {"BLAKE2-384", DigestAlgorithm::blake2b_384},
    {"BLAKE2-512", DigestAlgorithm::blake2b_512},
});

struct DigestValue {
  std::string_view bytes() const { return {reinterpret_cast<const char*>(data.data()), size}; }

  /// In lower case.
  std::string hexadecimal() const;

  /// The same without allocating.
  using Text = std::array<char, 128>;
  std::string_view hexadecimal(Text& buffer) const;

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

/// The digest of both texts, end to end. Allocates nothing for MD5, SHA-1 and SHA-224 to SHA-512.
DigestValue digest_of(DigestAlgorithm algorithm, std::string_view bytes, std::string_view more = {});

}  // namespace sluice::codecs
