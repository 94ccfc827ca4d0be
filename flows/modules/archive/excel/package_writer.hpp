#pragma once

// Writes the zip archive of a workbook, whose parts' sizes are not known beforehand.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

struct archive;

namespace sluice::archive_module::excel {

/// The same calls always give the same bytes. Any call may throw Error.
class PackageWriter {
 public:
  /// It takes the size of what it is given off `room_bytes`, and fails if that runs out.
  explicit PackageWriter(std::uint64_t& room_bytes);
  PackageWriter(const PackageWriter&) = delete;
  PackageWriter& operator=(const PackageWriter&) = delete;
  ~PackageWriter() = default;

  void begin_part(const std::string& name);
  void write(std::string_view bytes);
  void finish();

  /// The archive's bytes since the last call.
  std::string take_output() { return std::exchange(output_, {}); }

 private:
  void check(std::int64_t status) const;

  std::uint64_t& room_bytes_;
  std::string output_;  ///< declared before `archive_`, which writes to it when it is freed
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace sluice::archive_module::excel
