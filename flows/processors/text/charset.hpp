#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <sluice/flows/setup.hpp>

namespace sluice {

/// U+FEFF in UTF-8. Editors put it before the text, of which it is no part.
inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

inline std::string_view without_mark(std::string_view text) {
  return text.starts_with(utf8_mark) ? text.substr(utf8_mark.size()) : text;
}

/// The character set of a flowfile's content.
struct ContentCharset {
  /// Throws Error if there is no such set.
  explicit ContentCharset(std::string_view charset);

  /// From a property, which it refuses if there is no such set.
  static ContentCharset of(Setup& setup, std::string_view property);

  /// The property that most text processors have.
  static PropertySpec property();

  /// The first `most_bytes` of the content, as valid UTF-8.
  std::string read_start(const Content& content, std::uint64_t most_bytes) const;

  /// For text that is not the start of the content, and so gets no byte order mark.
  std::string encode_more(std::string_view utf8) const;

  std::string name;
  bool is_utf8;
  std::size_t mark_bytes;  ///< what encoding puts before any text
};

inline constexpr auto character_set_property = "Character Set";

}  // namespace sluice
