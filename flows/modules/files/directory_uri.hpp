#pragma once

// The transit URI of the processors that read and write files.

#include <string>
#include <string_view>

namespace sluice::files_module {

/// Such as `file:///data/new%20orders/`, for an absolute path. Naming the directory rather than the file lets the
/// flowfiles of one run share their provenance event.
std::string directory_uri(std::string_view directory);

}  // namespace sluice::files_module
