#include <utility>

#include <sluice/flows/modules/files/tail/rotated_archives.hpp>
#include <sluice/flows/sdk/codecs.hpp>

namespace sluice::files_module {

const RotatedArchives::Findings& RotatedArchives::examine(const std::string& path, const FileStatus& version,
                                                          File& unpacked) {
  this_round_.insert(last_round_.extract(path));
  Findings& findings = this_round_[path];
  if (findings.version.is_same_version(version)) return findings;
  try {
    findings = {version, ReadPosition::at(unpacked, unpacked.status().size)};
  } catch (const codecs::BadInput& error) {
    findings = {.version = version, .damage = error.what()};
  }
  return findings;
}

void RotatedArchives::begin_round() { last_round_ = std::exchange(this_round_, {}); }

}  // namespace sluice::files_module
