#pragma once

// Files that exist only in memory, for the libraries that read keys and certificates only from a path.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/files.hpp>

namespace sluice {

class MemoryFiles {
 public:
  /// Returns a path that only this user may read, and that is valid as long as this. Throws Error.
  std::string add(std::string_view content);

 private:
  std::vector<os::Descriptor> files_;
};

}  // namespace sluice
