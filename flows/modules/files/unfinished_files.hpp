#pragma once

// PutFile writes each file under a hidden name, syncs it, and only then renames it. This is the part before the rename.

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include <sluice/flows/modules/files/file_settings.hpp>

namespace sluice::files_module {

/// Makes a new file, and leaves it to the caller to sync it, and to remove it after a failure. Throws FileError, and
/// what reading the content does.
std::unique_ptr<File> write_new_file(const std::string& path, const Content& content, const FileSettings& settings,
                                     Step& step);

/// Whether the path is a file with just this content, which is then synced.
bool holds(const std::string& path, const Content& content, Step& step);

/// A file that is written and synced, and has yet to get its name.
struct UnfinishedFile {
  std::string directory;  ///< ends with a slash
  std::string hidden_path;
};

/// The files that runs have written ahead, by the uuids of their flowfiles. Thread-safe.
class UnfinishedFiles {
 public:
  using OfOneRun = std::map<Uuid, UnfinishedFile>;

  void add(const Step& run, OfOneRun files);
  std::optional<UnfinishedFile> take(const Step& run, const Uuid& flowfile);

  /// Removes those that the run has not taken. One that cannot be removed goes when its flowfile comes again.
  void discard(Step& run);
  static void discard(const UnfinishedFile& file, Step& run);

 private:
  std::mutex mutex_;
  std::map<const Step*, OfOneRun> by_run_;
};

}  // namespace sluice::files_module
