#pragma once

// Base64 for a value that is in memory. Content goes through radix_codecs.hpp instead, a piece at a time. The forms
// with a buffer replace what it holds, and return a view of it.

#include <optional>
#include <string>
#include <string_view>

namespace sluice::codecs {

/// With padding, and with no line breaks.
std::string encode_base64(std::string_view bytes);
std::string_view encode_base64(std::string_view bytes, std::string& buffer);

/// Takes bare digits, since callers differ in the padding and white space that they allow. Nothing if there is any
/// other character, or if the last digit is too little for a byte.
std::optional<std::string> decode_base64_digits(std::string_view digits);
std::optional<std::string_view> decode_base64_digits(std::string_view digits, std::string& buffer);

}  // namespace sluice::codecs
