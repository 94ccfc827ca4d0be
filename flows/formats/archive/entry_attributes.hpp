#pragma once

// Turns the name, size and times of an archive's entry into attributes, and makes names from outside safe as paths.

#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/flows/model/attributes.hpp>

namespace sluice::formats::archives {

/// In UTF-8, with `?` for what is not valid in the character set.
std::string decode_name(std::string_view bytes, std::string_view charset = "UTF-8");

/// From seconds since 1970.
std::string entry_time_text(std::int64_t seconds);

/// `filename`, `path` and `file.size`. The path is `/` at the top, and otherwise ends in `path_ending`.
AttributeMap file_attributes(std::string_view name, std::string_view path_ending, std::uint64_t size);

/// Makes `filename`, `path` and `absolute.path` stay below any directory that they are appended to, and keeps each
/// value that had to change under its name with `.unsafe` added.
void confine_names(AttributeMap& attributes);

}  // namespace sluice::formats::archives
