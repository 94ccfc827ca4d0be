#pragma once

// How a processor or service says that it depends on a file, so that `--watch` reloads the flow when that changes.

#include <string_view>

namespace sluice {

/// A key of Setup::remember() that starts with this names the file by the rest.
inline constexpr std::string_view remembered_file = "file ";

}  // namespace sluice
