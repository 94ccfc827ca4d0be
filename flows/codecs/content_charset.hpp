#pragma once

// Converts between a flowfile's content, in the character set that the flow names, and the UTF-8 that Sluice works in.

#include <cstddef>
#include <string>
#include <string_view>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/base/units.hpp>

namespace sluice::codecs {

/// U+FEFF in UTF-8. Editors put it before the text, of which it is no part.
inline constexpr std::string_view utf8_bom = "\xEF\xBB\xBF";

inline std::string_view without_bom(std::string_view text) {
  return text.starts_with(utf8_bom) ? text.substr(utf8_bom.size()) : text;
}

/// The most content that is searched whole, in memory.
inline constexpr ByteSize max_searched_size = mebibytes(256);

struct ValidText {
  std::string_view text;
  Utf8Form form;  ///< never `malformed`
};

/// The character set of a flowfile's content.
struct ContentCharset {
  /// Throws Error if there is no such set.
  explicit ContentCharset(std::string_view charset);

  /// The bytes as valid UTF-8, with U+FFFD for what is malformed. If they must change, the result is in `buffer`.
  ValidText decode_for_search(std::string_view bytes, std::string& buffer) const;

  /// The same to rewrite them: UTF-8 stays as it is. Throws Error if other text is malformed.
  std::string_view decode_for_editing(std::string_view bytes, std::string& buffer) const;

  /// For text that is not the start of the content, and so gets no byte order mark.
  std::string encode_more(std::string_view utf8) const;

  std::string name;
  bool is_utf8;
  bool keeps_ascii;       ///< see extends_ascii()
  std::size_t bom_bytes;  ///< what encoding puts before any text
};

}  // namespace sluice::codecs
