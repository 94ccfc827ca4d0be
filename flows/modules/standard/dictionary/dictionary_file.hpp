#pragma once

// Reads the lines of a dictionary, mapping or pattern file, or of the same text in a property.

#include <cstdint>
#include <functional>
#include <string_view>

#include <sluice/flows/sdk/flowfiles.hpp>

namespace sluice::standard_module {

inline constexpr ByteSize max_dictionary_size = mebibytes(64);

/// For the `details` of a spec.
inline constexpr auto dictionary_file_details =
    "The file is UTF-8, or UTF-16 with a byte order mark, and its lines may end in LF, CRLF or CR. Blank lines are "
    "skipped. It is read on first use, and again when its size or time changes. While it is missing or not valid, "
    "flowfiles wait in their queue.";

/// Throws Error if the file is larger than `limit`.
void check_file_size(const Content& file, ByteSize limit);

/// Calls `use` with each line that is not blank. Throws Error if the text is not Unicode or is too large. It puts the
/// line's number before the message of an Error that `use` throws.
void for_each_line(const Content& file, const std::function<void(std::string_view)>& use);

}  // namespace sluice::standard_module
