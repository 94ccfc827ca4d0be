#include <algorithm>

#include <openssl/evp.h>

#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/codecs/base64.hpp>

namespace sluice::codecs {
namespace {

/// OpenSSL counts in `int`. This is a whole number of groups, both of 3 bytes and of 4 digits.
constexpr std::size_t piece_size = std::size_t{12} << 20U;

bool is_digit(char c) {
  return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '+' || c == '/';
}

/// `size` is what `convert` makes of all the input.
void convert_all(std::string_view input, std::string& output, std::size_t size,
                 int (*convert)(unsigned char*, const unsigned char*, int)) {
  output.resize(size);  // the encoder's closing NUL falls on the string's own
  auto* next = reinterpret_cast<unsigned char*>(output.data());
  for (std::size_t start = 0; start < input.size(); start += piece_size) {
    const std::string_view piece = input.substr(start, piece_size);
    next += convert(next, reinterpret_cast<const unsigned char*>(piece.data()), static_cast<int>(piece.size()));
  }
}

}  // namespace

std::string_view encode_base64(std::string_view bytes, std::string& buffer) {
  convert_all(bytes, buffer, (bytes.size() + 2) / 3 * 4, EVP_EncodeBlock);
  return buffer;
}

std::string encode_base64(std::string_view bytes) {
  std::string digits;
  encode_base64(bytes, digits);
  return digits;
}

std::optional<std::string_view> decode_base64_digits(std::string_view digits, std::string& buffer) {
  if (digits.size() % 4 == 1 || !std::ranges::all_of(digits, [](char c) { return is_digit(c); })) return std::nullopt;
  const Pooled<std::string> groups;
  groups->assign(digits).resize((digits.size() + 3) / 4 * 4, 'A');
  convert_all(*groups, buffer, groups->size() / 4 * 3, EVP_DecodeBlock);
  buffer.resize(digits.size() * 3 / 4);
  return buffer;
}

std::optional<std::string> decode_base64_digits(std::string_view digits) {
  std::string bytes;
  if (!decode_base64_digits(digits, bytes)) return std::nullopt;
  return bytes;
}

}  // namespace sluice::codecs
