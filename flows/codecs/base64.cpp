#include <algorithm>

#include <openssl/evp.h>

#include <sluice/flows/codecs/base64.hpp>

namespace sluice::codecs {
namespace {

/// OpenSSL counts in `int`. This is a whole number of groups, both of 3 bytes and of 4 digits.
constexpr std::size_t piece_size = std::size_t{12} << 20U;

bool is_digit(char c) {
  return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '+' || c == '/';
}

/// `size` is what `convert` makes of all the input.
std::string convert_all(std::string_view input, std::size_t size,
                        int (*convert)(unsigned char*, const unsigned char*, int)) {
  std::string output(size, '\0');  // the encoder's closing NUL falls on the string's own
  auto* next = reinterpret_cast<unsigned char*>(output.data());
  for (std::size_t start = 0; start < input.size(); start += piece_size) {
    const std::string_view piece = input.substr(start, piece_size);
    next += convert(next, reinterpret_cast<const unsigned char*>(piece.data()), static_cast<int>(piece.size()));
  }
  return output;
}

}  // namespace

std::string encode_base64(std::string_view bytes) {
  return convert_all(bytes, (bytes.size() + 2) / 3 * 4, EVP_EncodeBlock);
}

std::optional<std::string> decode_base64_digits(std::string_view digits) {
  if (digits.size() % 4 == 1 || !std::ranges::all_of(digits, is_digit)) return std::nullopt;
  std::string groups(digits);
  groups.resize((digits.size() + 3) / 4 * 4, 'A');
  std::string bytes = convert_all(groups, groups.size() / 4 * 3, EVP_DecodeBlock);
  bytes.resize(digits.size() * 3 / 4);
  return bytes;
}

}  // namespace sluice::codecs
