#pragma once

// Turns the entries of an archive into the fragments of UnpackContent.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/archive/unpack/zip_reader.hpp>
#include <sluice/flows/sdk/regex.hpp>
#include <sluice/flows/sdk/splitting/extracting_splitter.hpp>

namespace sluice::archive_module {

/// The numbers are stored on disk.
enum class ArchiveFormat : std::uint8_t { tar = 0, zip = 1, flowfile_v3 = 2, flowfile_v2 = 3, flowfile_v1 = 4 };

/// As a flow spells it.
std::string_view name_of(ArchiveFormat format);

struct UnpackOptions {
  std::string filter_pattern;
  Regex filter;
  ZipOptions zip;
  std::uint64_t max_expansion = 1;  ///< times the archive's size
};

/// Makes a fragment of each of an archive's files. The first pass begins by reading all the headers, so that an
/// archive past the limits is refused before any of it is decompressed.
class ArchiveExtractor final : public FragmentExtractor {
 public:
  /// Any archive may expand to this.
  static constexpr ByteSize free_expansion = gibibytes(1);

  ArchiveExtractor(Content content, ArchiveFormat format, UnpackOptions options);

  /// See ExtractingSplitter::extractor_at(). The plan overrides `options`, all but the password.
  ArchiveExtractor(Content content, UnpackOptions options, std::string_view bookmark, std::string_view plan);

  bool advance(FragmentBuilder& builder) override;
  std::string bookmark() const override;
  std::string plan() const override;
  void label_fragments(Fragments& fragments) const override;
  void label_original(FlowFile& original, const Fragments& fragments) const override;

 private:
  enum class Phase { reading_headers, checking, repeating };

  bool holds_files() const { return format_ == ArchiveFormat::tar || format_ == ArchiveFormat::zip; }
  std::unique_ptr<formats::archives::EntryReader> make_reader() const;
  bool next_entry(FragmentBuilder& builder);
  void prepare_entry(FragmentBuilder& builder);
  void check_limits(const formats::archives::ArchiveEntry& entry);
  void end_headers();
  void read_entry(FragmentBuilder& builder);
  void complete_entry(FragmentBuilder& builder);

  Content content_;
  ArchiveFormat format_ = ArchiveFormat::tar;
  UnpackOptions options_;
  Phase phase_;
  std::uint64_t start_offset_ = 0;
  std::unique_ptr<formats::archives::EntryReader> reader_;

  std::uint64_t entries_ = 0;
  std::uint64_t wanted_entries_ = 0;
  std::uint64_t wanted_bytes_ = 0;

  std::string name_;                                       ///< of the entry at hand, if any
  std::optional<formats::archives::ArchiveEntry> wanted_;  ///< until it is prepared
  std::optional<formats::archives::OpenEntry> open_;
  std::vector<char> buffer_;
  std::optional<std::string> first_identifier_;  ///< the `fragment.identifier` that the first entry brings, or empty
};

}  // namespace sluice::archive_module
