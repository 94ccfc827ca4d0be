#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include <sluice/config/nifi/unique_names.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice::nifi {

std::string UniqueNames::take(std::string_view name, std::size_t max_bytes, char separator) {
  constexpr std::size_t room_for_number = 6;
  std::string stem(trim(name));
  std::ranges::replace_if(stem, [](unsigned char c) { return c < ' '; }, ' ');
  stem = printable(stem);
  std::size_t length = std::max(max_bytes, 2 * room_for_number) - room_for_number;
  if (length < stem.size()) {
    while (length > 0 && (static_cast<unsigned char>(stem[length]) & 0xC0U) == 0x80U) --length;
    stem = std::string(trim(stem.substr(0, length)));
  }
  for (;;) {
    const std::size_t repeat = ++repeats_[stem];
    std::string unique = repeat == 1 ? stem : fmt::format("{}{}{}", stem, separator, repeat);
    if (taken_.insert(unique).second) return unique;
  }
}

std::string slug(std::string_view name, std::string_view separator) {
  std::string result;
  bool is_gap = false;
  for (const unsigned char c : name) {
    if (std::isalnum(c) != 0) {
      if (is_gap && !result.empty()) result += separator;
      result += static_cast<char>(std::tolower(c));
    }
    is_gap = std::isalnum(c) == 0;
  }
  return result;
}

}  // namespace sluice::nifi
