#pragma once

// The one place that processors and services may change under `sluice test`.

#include <filesystem>

namespace sluice {

/// The temporary directory of one flow test, `#{test.directory}`. A value.
class TestDirectory {
 public:
  /// The directory must exist.
  explicit TestDirectory(const std::filesystem::path& path) : path_(std::filesystem::canonical(path)) {}

  const std::filesystem::path& path() const { return path_; }

  /// Whether `directory` is this one or lies below it, once `..` and symbolic links are followed, and whether creating
  /// what is missing of it would create nothing elsewhere.
  bool contains(const std::filesystem::path& directory) const;

 private:
  std::filesystem::path path_;
};

}  // namespace sluice
