#include <algorithm>
#include <system_error>

#include <sluice/flows/sdk/test_directory.hpp>

namespace sluice {

namespace fs = std::filesystem;

bool TestDirectory::contains(const fs::path& directory) const {
  const auto is_inside = [&](const fs::path& path) { return std::ranges::mismatch(path_, path).in1 == path_.end(); };
  std::error_code error;
  fs::path reached;
  for (const fs::path& name : fs::absolute(directory, error)) {
    reached = fs::weakly_canonical(reached / name, error);
    if (error || !(is_inside(reached) || fs::exists(reached, error))) return false;
  }
  return is_inside(reached);
}

}  // namespace sluice
