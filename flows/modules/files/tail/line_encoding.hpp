#pragma once

// Lets TailFile find line breaks in UTF-16 and UTF-32 as well as in UTF-8.

#include <cstddef>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/files.hpp>

namespace sluice::files_module {

/// What must be known of a text file's encoding to find its line breaks.
struct LineEncoding {
  /// UTF-16 and UTF-32 are told by a byte order mark, and UTF-16 also by two Latin letters at the start.
  static LineEncoding of(File& file);

  /// One byte for each whole code unit: the unit itself if that is ASCII, and else a byte that is not.
  std::string narrow(std::string_view bytes) const;

  /// As UTF-8, without a byte order mark.
  std::string decode(std::string_view bytes) const;

  std::size_t unit_bytes = 1;
  bool is_big_endian = false;
};

}  // namespace sluice::files_module
