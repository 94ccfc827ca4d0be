#pragma once

// Connects libarchive's reader to a flowfile's content.

#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>

#include <sluice/flows/formats/archive/content_window.hpp>

struct archive;
struct archive_entry;

namespace sluice::formats::archives {

/// libarchive, reading content. It throws Error for what libarchive refuses, and passes on what the content throws.
class ArchiveInput {
 public:
  /// A tar archive that starts at `offset`. No one else may read through the window meanwhile.
  ArchiveInput(ContentWindow& window, std::uint64_t offset);

  /// One zip entry with this local header, whose data is at `offset`. Its CRC is for the caller to check.
  ArchiveInput(ContentWindow& window, std::uint64_t offset, std::string header, const std::string& password);

  ArchiveInput(const ArchiveInput&) = delete;
  ArchiveInput& operator=(const ArchiveInput&) = delete;
  ~ArchiveInput() = default;

  /// Null at the end. Valid until the next call.
  archive_entry* next();

  /// Zero at the end of the entry.
  std::size_t read(std::span<char> buffer);
  void skip_data();

  /// How many bytes libarchive has dealt with.
  std::uint64_t consumed() const;

 private:
  void open();
  void check(std::int64_t status) const;
  std::string_view supply();

  ContentWindow& window_;
  std::uint64_t offset_;
  std::string header_;
  bool has_supplied_header_ = false;
  std::exception_ptr failure_;  ///< which must not unwind through C
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace sluice::formats::archives
