#pragma once

#include <map>
#include <string>

#include <sluice/flows/modules/files/tail/tracked_file.hpp>

namespace sluice::files_module {

/// What TailFile has found out about compressed files that have no trail yet, so that each is checked only once.
class RotatedArchives {
 public:
  struct Findings {
    FileStatus version;
    ReadPosition end;    ///< of what it holds
    std::string damage;  ///< empty if it is sound
  };

  /// Reads `unpacked` to its end, unless that version of the file is known.
  const Findings& examine(const std::string& path, const FileStatus& version, File& unpacked);

  /// Forgets the files that the last round did not ask about.
  void begin_round();

 private:
  std::map<std::string, Findings> last_round_;
  std::map<std::string, Findings> this_round_;
};

}  // namespace sluice::files_module
