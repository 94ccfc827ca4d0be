#pragma once

// Converts between a flowfile's content, in the character set that the flow names, and the UTF-8 that Sluice works in.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/base/units.hpp>
#include <sluice/flows/model/content.hpp>

namespace sluice::codecs {

/// U+FEFF in UTF-8. Editors put it before the text, of which it is no part.
inline constexpr std::string_view utf8_bom = "\xEF\xBB\xBF";

inline std::string_view without_bom(std::string_view text) {
  return text.starts_with(utf8_bom) ? text.substr(utf8_bom.size()) : text;
}

/// The most content that is searched whole, in memory.
inline constexpr ByteSize max_searched_size = mebibytes(256);

/// The character set of a flowfile's content.
struct ContentCharset {
  /// Throws Error if there is no such set.
  explicit ContentCharset(std::string_view charset);

  /// The content as valid UTF-8, to search it: its first `stated_limit` bytes, if the flow gives that property. Throws
  /// Error if there is none and the content is larger than `max_searched_size`.
  std::string read_for_search(const Content& content, std::optional<ByteSize> stated_limit,
                              std::string_view property) const;

  /// All of the content as UTF-8, to rewrite it. UTF-8 stays as it is. Throws Error if other text is malformed.
  std::string read_for_editing(const Content& content) const;

  /// For text that is not the start of the content, and so gets no byte order mark.
  std::string encode_more(std::string_view utf8) const;

  std::string name;
  bool is_utf8;
  std::size_t bom_bytes;  ///< what encoding puts before any text
};

}  // namespace sluice::codecs
