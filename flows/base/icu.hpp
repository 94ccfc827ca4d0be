#pragma once

// What the files that call ICU share. Keep it out of headers.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <unicode/stringpiece.h>
#include <unicode/utf8.h>

#include <sluice/flows/base/error.hpp>

namespace sluice {

/// Throws Error past 512 MB: ICU counts in 32 bits, and a conversion may triple the size.
inline icu::StringPiece icu_piece(std::string_view text) {
  constexpr std::size_t max_bytes = std::size_t{512} << 20U;
  if (text.size() > max_bytes) throw Error("text may be at most {} MB to be converted: split it", max_bytes >> 20U);
  return {text.data(), static_cast<std::int32_t>(text.size())};
}

/// The character at `position`, which is then moved past it. Negative for malformed bytes.
inline UChar32 next_character(std::string_view utf8, std::size_t& position) {
  UChar32 character = 0;
  U8_NEXT(utf8.data(), position, utf8.size(), character);  // NOLINT(bugprone-*): ICU's macro
  return character;
}

/// Half of a surrogate pair becomes `?`, as when Java writes it.
inline void append_character(std::string& utf8, UChar32 character) {
  if (U_IS_SURROGATE(character)) character = '?';
  std::size_t position = utf8.size();
  utf8.resize(position + U8_LENGTH(character));
  U8_APPEND_UNSAFE(utf8.data(), position, character);  // NOLINT(bugprone-*): ICU's macro
}

}  // namespace sluice
