#pragma once

// A zip archive's central directory, after PKWARE's APPNOTE. It is read here a record at a time because libarchive
// either loads all of it or, streaming, passes over a damaged entry in silence; and it tells neither how an entry is
// encrypted nor what bytes its name has.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/archives.hpp>

namespace sluice::archive_module {

inline constexpr std::string_view entry_signature = "PK\3\4";

/// The number in `size` bytes at `offset`, low byte first. Throws Error if they are not there.
std::uint64_t little_endian(std::string_view bytes, std::size_t offset, std::size_t size);

/// The data of one of a header's extra fields, or nothing.
std::string_view extra_field(std::string_view extras, std::uint16_t id);

struct ZipRecord {
  std::string name;
  std::string extras;
  std::uint64_t flags = 0;
  std::uint64_t method = 0;
  std::uint64_t dos_time = 0;  ///< with the date in its upper half
  std::uint64_t crc = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t size = 0;
  std::uint64_t header_offset = 0;  ///< in the content
  std::uint32_t unix_mode = 0;      ///< zero if there is none

  static constexpr std::uint64_t encrypted = 1U << 0U;
  static constexpr std::uint64_t has_descriptor = 1U << 3U;
  static constexpr std::uint64_t name_is_utf8 = 1U << 11U;
  bool has(std::uint64_t flag) const { return (flags & flag) != 0; }
};

/// Throws Error if the content is no whole zip archive.
class ZipDirectory {
 public:
  /// From the first record if `offset` is zero, or else from an offset().
  ZipDirectory(const Content& content, std::uint64_t offset);

  std::optional<ZipRecord> next();
  std::uint64_t offset() const { return offset_; }

 private:
  std::uint64_t find_end_record();

  formats::archives::ContentWindow window_;
  std::uint64_t offset_ = 0;
  std::uint64_t end_ = 0;
  std::optional<std::uint64_t> records_left_;  ///< if it began at the first
  std::uint64_t prefix_size_ = 0;              ///< of what stands before the archive, such as a program that unpacks it
};

}  // namespace sluice::archive_module
