#pragma once

// Lets TailFile read a compressed log as if it were a plain file.

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/codecs.hpp>
#include <sluice/flows/sdk/files.hpp>

namespace sluice::files_module {

/// Whether the name ends as that of a compressed log does: `.gz`, `.bz2`, `.xz`, `.zst`, `.lz4` or `.zip`.
bool is_compressed(std::string_view name);

/// What a compressed file holds, for reading. Reads are fast if they go forward, stay within the first kilobyte, or go
/// back by no more than `look_back`. They throw BadInput if the file is damaged, and Stopped. Not thread-safe.
class DecompressedFile final : public File {
 public:
  static constexpr ByteSize look_back = mebibytes(9);

  DecompressedFile(std::shared_ptr<File> compressed, std::string path, std::stop_token stop);

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override;

  /// The first call reads the file to its end, and so checks it.
  FileStatus status() override;

  Writers writers() override { return Writers::none; }

  void write(std::uint64_t /*offset*/, std::string_view /*bytes*/) override { refuse(); }
  void write_behind(std::uint64_t /*offset*/, std::uint64_t /*length*/) override { refuse(); }
  void sync() override { refuse(); }
  void set_permissions(std::uint32_t /*permissions*/) override { refuse(); }
  void set_owner(std::uint32_t /*user*/) override { refuse(); }
  void set_group(std::uint32_t /*group*/) override { refuse(); }
  void set_modified(TimePoint /*time*/) override { refuse(); }

  /// Appends a bounded amount to its argument, and returns false at the end.
  using Stream = std::function<bool(std::string&)>;

 private:
  [[noreturn]] void refuse() const;
  void fill(std::uint64_t from, std::uint64_t to);

  std::shared_ptr<File> compressed_;
  std::string path_;
  std::stop_token stop_;
  Stream stream_;
  std::string head_;
  std::string window_;
  std::uint64_t window_start_ = 0;
  std::uint64_t size_ = UINT64_MAX;  ///< until the end has been seen
};

}  // namespace sluice::files_module
