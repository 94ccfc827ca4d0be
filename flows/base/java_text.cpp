#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include <sluice/flows/base/icu.hpp>
#include <sluice/flows/base/java_text.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice {

std::size_t utf16_length(std::string_view text) {
  if (is_ascii(text)) return text.size();
  std::size_t units = 0;
  for (std::size_t at = 0; at < text.size();) units += next_character(text, at) > 0xFFFF ? 2 : 1;
  return units;
}

std::string_view first_character(std::string_view text) {
  std::size_t end = 0;
  if (!text.empty()) next_character(text, end);
  return text.substr(0, end);
}

std::size_t find_bytes(std::string_view text, std::string_view part, std::size_t from) {
  if (part.size() <= 1 || from >= text.size()) return text.find(part, from);
  const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

std::string java_double_text(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";

  std::array<char, 32> buffer{};
  const auto print = [&](auto... format) {
    char* const start = buffer.data();
    return std::string_view(start, std::to_chars(start, start + buffer.size(), number, format...).ptr);
  };
  if (const double size = std::abs(number); size == 0 || (size >= 1e-3 && size < 1e7)) {
    const std::string_view plain = print(std::chars_format::fixed);
    return std::string(plain).append(plain.find('.') == std::string_view::npos ? ".0" : "");
  }

  std::string_view scientific = print(std::chars_format::scientific);
  // Java prints at least two digits, and takes the nearest two: 4.9E-324, not 5.0E-324.
  if (scientific.find('.') == std::string_view::npos) scientific = print(std::chars_format::scientific, 1);
  const std::size_t e = scientific.find('e');
  const std::string_view exponent = scientific.substr(scientific.find_first_not_of('0', e + 2));
  return std::string(scientific.substr(0, e)).append(scientific[e + 1] == '-' ? "E-" : "E").append(exponent);
}

}  // namespace sluice
