#pragma once

// Codecs for Base64, Base32 and hexadecimal, which differ only in their digits.

#include <cstdint>
#include <memory>

#include <sluice/flows/codecs/codec.hpp>

namespace sluice::codecs {

/// Each value is the number of bits in a digit.
enum class Radix : std::uint8_t { hex = 4, base32 = 5, base64 = 6 };

/// Each line holds as many whole groups of digits as fit `line_length`. If none does, there are no line ends.
std::unique_ptr<Codec> radix_encoder(Radix radix, std::size_t line_length);

/// Skips white space and a byte order mark, and needs no padding at the end.
std::unique_ptr<Codec> radix_decoder(Radix radix);

}  // namespace sluice::codecs
