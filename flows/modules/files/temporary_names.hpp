#pragma once

// The names under which GetFile and PutFile keep a file that they are working on. No listing takes or counts them.
// Their length is fixed, so that they fit wherever the file's own name does not leave room for a prefix.

#include <string>
#include <string_view>

#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::files_module {

inline constexpr std::string_view claimed_prefix = ".sluice-get-";
inline constexpr std::string_view unfinished_prefix = ".sluice-put-";

/// The user creates a file of this name to say that a directory is the right one, though it is not the one last seen.
inline constexpr std::string_view acceptance_name = ".sluice-accept";

inline std::string claimed_name(const Uuid& id) { return std::string(claimed_prefix) + id.text(); }
inline std::string unfinished_name(const Uuid& id) { return std::string(unfinished_prefix) + id.text(); }

inline bool is_reserved_name(std::string_view name) {
  return name.starts_with(claimed_prefix) || name.starts_with(unfinished_prefix) || name == acceptance_name;
}

}  // namespace sluice::files_module
