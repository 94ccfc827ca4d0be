#pragma once

// Reads tar archives through libarchive, and notices damage that libarchive would ignore.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <sluice/flows/formats/archive/archive_input.hpp>
#include <sluice/flows/formats/archive/entry_reader.hpp>

namespace sluice::formats::archives {

/// The entries of a tar archive as they are stored, so a link is empty.
class TarEntries final : public EntryReader {
 public:
  /// What may come after the blocks of zeros that end an archive.
  enum class AfterEnd { nothing, another_archive };

  TarEntries(const Content& content, std::uint64_t offset, AfterEnd after_end = AfterEnd::nothing);

  std::optional<ArchiveEntry> next() override;
  OpenEntry open() override;
  std::size_t read(std::span<char> buffer) override;
  std::uint64_t offset() const override { return start_ + input_->consumed(); }

  /// These are about the entry that next() gave. Another reader finds it again at its header_offset().
  std::uint64_t header_offset() const { return header_offset_; }
  /// The name of the earlier entry whose content it shares, if it is a hard link with none of its own.
  std::optional<std::string> hard_link() const;

 private:
  bool pass_end();
  std::string owner_name(const char* known, std::size_t field_offset) const;

  ContentWindow window_;
  std::uint64_t start_;
  AfterEnd after_end_;
  std::optional<ArchiveInput> input_;

  archive_entry* header_ = nullptr;
  std::string last_block_;  ///< before the data, which is the header unless the file is sparse
  ArchiveEntry entry_;
  std::uint64_t header_offset_ = 0;
  std::uint64_t data_offset_ = 0;
  bool is_sparse_ = false;  ///< and not yet passed
  std::uint64_t left_ = 0;
};

}  // namespace sluice::formats::archives
