#pragma once

// Where and how PutFile writes: its properties, the checks that keep a file inside its directory, and the writing of
// one file.

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include <sluice/flows/modules/files/file_settings.hpp>
#include <sluice/flows/modules/files/mounts.hpp>
#include <sluice/flows/sdk/test_directory.hpp>

namespace sluice::files_module {

/// What became of one flowfile.
struct PutResult {
  std::string failure;    ///< why it was not written, if it fails
  std::string directory;  ///< that has its file, with a slash at the end. The caller must sync it
  std::string remark;     ///< to be logged
};

/// Thread-safe.
class FileDestination {
 public:
  explicit FileDestination(Setup& setup);

  /// See Processor::check().
  void check() const;

  /// From now on, a file outside the test's directory counts as written, and is not.
  void confine_to(const TestDirectory& directory) { test_directory_ = directory; }

  MountGuard& mounts() const { return mounts_; }

  /// Writes, syncs and names one file. Throws Outage if the destination is at fault.
  PutResult write(const FlowFile& flowfile, Step& step) const;

  /// Makes the next write() count the files in its directory anew.
  void forget_counts() const;

  // For writing many files before any is synced and named.

  /// With a limit on the number of files, whether one may be written depends on those before it.
  bool allows_writing_ahead() const { return !max_files_ && !test_directory_; }

  std::string directory_of(const FlowFile& flowfile) const { return directory_.text(flowfile); }
  FileSettings settings_of(const FlowFile& flowfile) const { return settings_.evaluate(flowfile); }
  bool replaces() const { return replace_; }

  /// Why no file may be written under this name, whatever the disk holds.
  std::optional<std::string> objection(const std::string& directory, const std::string& name) const;

  /// A missing directory is not made ahead, since an earlier flowfile may yet take its name.
  bool is_usable(const std::string& directory, FileSystem& files) const;

  /// Returns false if the name is taken and may not be replaced.
  bool give_name(const std::string& unfinished, const std::string& path, Step& step) const;

 private:
  PutResult put(const FlowFile& flowfile, const std::string& directory, const std::string& name, Step& step) const;
  static bool is_repeat(const std::string& path, const Content& content, Step& step);
  bool publish(const std::string& unfinished, const std::string& path, const Content& content,
               const FileSettings& settings, Step& step) const;
  bool provide(const std::string& directory, const FileSettings& settings, Step& step) const;
  std::int64_t count(const std::string& directory, FileSystem& files) const;

  Expression directory_;
  std::optional<std::string> confined_to_;
  std::optional<TestDirectory> test_directory_;
  bool replace_;
  bool ignore_;
  bool create_directories_;
  std::optional<std::int64_t> max_files_;
  FileSettingProperties settings_;

  mutable MountGuard mounts_;
  mutable std::mutex counts_mutex_;
  mutable std::map<std::string, std::int64_t> counts_;
  mutable std::mutex directories_mutex_;  ///< taken after counts_mutex_
};

}  // namespace sluice::files_module
