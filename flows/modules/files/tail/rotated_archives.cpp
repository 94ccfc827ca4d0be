#include <utility>

#include <sluice/flows/modules/files/tail/rotated_archives.hpp>
#include <sluice/flows/sdk/codecs.hpp>

namespace sluice::files_module {

const RotatedArchives::Summary& RotatedArchives::examine(const std::string& path, const FileStatus& version,
                                                         File& decompressed) {
  this_round_.insert(last_round_.extract(path));
  Summary& summary = this_round_[path];
  if (summary.version.is_same_version(version)) return summary;
  try {
    summary = {version, ReadPosition::at(decompressed, decompressed.status().size)};
  } catch (const codecs::BadInput& error) {
    summary = {.version = version, .damage = error.what()};
  }
  return summary;
}

void RotatedArchives::begin_round() { last_round_ = std::exchange(this_round_, {}); }

}  // namespace sluice::files_module
