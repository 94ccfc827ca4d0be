#pragma once

#include <string>
#include <vector>

#include <sluice/flows/os/file_system.hpp>

namespace sluice {
struct Settings;
}

namespace sluice::store {

/// The paths of a data directory's repositories. A path inside the data directory is relative to it, so that the
/// directory can be moved or copied.
struct Repositories {
  std::string metadata = "metadata";
  std::vector<std::string> content{"content"};
  std::vector<std::string> provenance{"provenance"};

  /// Where the data directory was when this was recorded, if any repository is outside it.
  std::string home;

  /// `root` is the data directory's full path. Throws Error if two directories overlap.
  static Repositories wanted_by(const Settings& settings, const std::string& root);

  /// Throws Error if the record is damaged.
  static Repositories recorded_in(const std::string& root, FileSystem& files);
  void record_in(const std::string& root, FileSystem& files) const;

  std::vector<std::string> all() const;

  /// Whether the path is one of the three defaults, which need no `sluice.format` of their own.
  static bool is_default(const std::string& path);

  bool operator==(const Repositories&) const = default;
};

/// Absolute, with no `..` and no closing slash.
std::string full_path(const std::string& path);

}  // namespace sluice::store
