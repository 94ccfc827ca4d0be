#pragma once

// The modification time, permissions and owner that PutFile gives to the files that it writes.

#include <cstdint>
#include <optional>
#include <string>

#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::files_module {

/// The time, permissions, owner and group that one new file is to have. What cannot be set throws
/// FileError.
struct FileSettings {
  std::optional<TimePoint> modified;
  std::optional<std::uint32_t> permissions;
  std::optional<std::uint32_t> user;
  std::optional<std::uint32_t> group;

  /// `path` is for messages.
  void apply(File& file, const std::string& path) const;

  /// For a directory that was made for the file. Whoever may read or write the file may also enter the directory.
  void apply_to_directory(const std::string& path, Step& step) const;
};

/// A value that is no time, set of permissions, user or group.
class BadFileSetting : public Error {
 public:
  using Error::Error;
};

/// The properties `Last Modified Time`, `Permissions`, `Owner` and `Group`. Thread-safe.
class FileSettingProperties {
 public:
  explicit FileSettingProperties(Setup& setup);

  /// Throws BadFileSetting, and FileError if the accounts cannot be looked up.
  FileSettings evaluate(const FlowFile& flowfile) const;

 private:
  Expression modified_;
  Expression permissions_;
  Expression user_;
  Expression group_;
};

}  // namespace sluice::files_module
