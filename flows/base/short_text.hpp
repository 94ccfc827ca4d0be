#pragma once

// Compares and copies texts that are mostly a few bytes long, such as the names and values of attributes. For those,
// the call of memcmp() or memcpy() costs more than the work.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace sluice {

namespace short_text {

template <class Word>
Word load(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// For a size from one to two words: the first word and the last, which may overlap, cover all bytes.
template <class Word>
bool ends_are_same(const char* one, const char* other, std::size_t size) {
  const std::size_t last = size - sizeof(Word);
  return load<Word>(one) == load<Word>(other) && load<Word>(one + last) == load<Word>(other + last);
}

template <class Word>
void copy_ends(const char* from, std::size_t size, char* to) {
  const std::size_t last = size - sizeof(Word);
  std::memcpy(to, from, sizeof(Word));
  std::memcpy(to + last, from + last, sizeof(Word));
}

}  // namespace short_text

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): the size goes along
[[gnu::always_inline]] inline bool is_same_text(std::string_view one, std::string_view other) {
  const std::size_t size = one.size();
  if (size != other.size()) return false;
  if (size > 16) return one == other;
  if (size >= 8) return short_text::ends_are_same<std::uint64_t>(one.data(), other.data(), size);
  if (size >= 4) return short_text::ends_are_same<std::uint32_t>(one.data(), other.data(), size);
  return size == 0 || (one[0] == other[0] && one[size / 2] == other[size / 2] && one[size - 1] == other[size - 1]);
}

/// The two must not overlap. Returns the end of the copy.
[[gnu::always_inline]] inline char* copy_text(std::string_view text, char* to) {
  const std::size_t size = text.size();
  if (size > 16) {
    std::memcpy(to, text.data(), size);
  } else if (size >= 8) {
    short_text::copy_ends<std::uint64_t>(text.data(), size, to);
  } else if (size >= 4) {
    short_text::copy_ends<std::uint32_t>(text.data(), size, to);
  } else if (size > 0) {
    to[0] = text[0];
    to[size / 2] = text[size / 2];
    to[size - 1] = text[size - 1];
  }
  return to + size;
}
// NOLINTEND(bugprone-suspicious-stringview-data-usage)

}  // namespace sluice
