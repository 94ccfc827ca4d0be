#pragma once

// A cache of which compressed logs are intact, since finding that out means decompressing the whole file.

#include <map>
#include <string>

#include <sluice/flows/modules/files/tail/tracked_file.hpp>

namespace sluice::files_module {

/// What TailFile has found out about compressed files that it does not track yet, so that each is checked only once.
class RotatedArchives {
 public:
  struct Summary {
    FileStatus version;
    ReadPosition end;    ///< of what it holds
    std::string damage;  ///< empty if it is sound
  };

  /// Reads `decompressed` to its end, unless that version of the file is known.
  const Summary& examine(const std::string& path, const FileStatus& version, File& decompressed);

  /// Forgets the files that the last round did not ask about.
  void begin_round();

 private:
  std::map<std::string, Summary> last_round_;
  std::map<std::string, Summary> this_round_;
};

}  // namespace sluice::files_module
