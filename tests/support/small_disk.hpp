#pragma once

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <functional>

#include <sys/stat.h>

#include <sluice/flows/os/environment.hpp>

#include "tests/support/intercepted_files.hpp"

namespace sluice::testing {

/// An environment in which a directory is a disk of its own, of a given size. All that lies there counts, whoever wrote
/// it. Once it is full, only the metadata can be written.
class SmallDisk final : public Environment {
 public:
  SmallDisk(Environment& rest, std::filesystem::path directory, std::uint64_t bytes)
      : size(bytes), rest_(rest), directory_(std::move(directory)) {
    files_.disk = [this](const std::string&) { return DiskSpace{size, size - std::min(size, used())}; };
    files_.before = [this](std::string_view operation, const std::string& path) {
      if (operation == "write" && path.starts_with(directory_.native()) &&
          path.find("/metadata/") == std::string::npos && used() >= size) {
        throw FileError("write", path, ENOSPC);
      }
      if (operation == "write") ++writes;
      if (before) before(operation, path);
    };
  }

  TimePoint now() const override { return rest_.now(); }
  TimePoint time_of_day() const override { return rest_.time_of_day(); }
  Uuid random_uuid() override { return rest_.random_uuid(); }
  FileSystem& files() override { return files_; }
  Network& network() override { return rest_.network(); }

  std::uint64_t size;
  std::uint64_t writes = 0;
  std::function<void(std::string_view operation, const std::string& path)> before;  ///< see InterceptedFiles

 private:
  std::uint64_t used() const {
    std::uint64_t bytes = 0;
    std::error_code missing;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(directory_, missing)) {
      if (struct stat file{}; lstat(entry.path().c_str(), &file) == 0) bytes += file.st_blocks * 512;
    }
    return bytes;
  }

  Environment& rest_;
  const std::filesystem::path directory_;
  InterceptedFiles files_;
};

}  // namespace sluice::testing
