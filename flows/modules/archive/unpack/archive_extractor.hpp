#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/flows/modules/archive/unpack/zip_reader.hpp>
#include <sluice/flows/regex/regex.hpp>
#include <sluice/flows/sdk/splitting/extracting_splitter.hpp>

namespace sluice::unpack {

/// The numbers are stored on disk.
enum class Format : std::uint8_t { tar = 0, zip = 1, flowfile_v3 = 2, flowfile_v2 = 3, flowfile_v1 = 4 };

/// As a flow spells it.
std::string_view name_of(Format format);

struct Options {
  std::string filter_pattern;
  Regex filter;
  ZipOptions zip;
  std::uint64_t max_expansion = 1;  ///< times the archive's size
};

/// Makes a fragment of each of an archive's files. The first pass begins with a survey of all the headers, so that an
/// archive past the limits is refused before any of it is decompressed.
class Unpacker final : public Extractor {
 public:
  /// Any archive may expand to this.
  static constexpr ByteSize free_expansion = gibibytes(1);

  Unpacker(Content content, Format format, Options options);

  /// See ExtractingSplitter::extractor_at(). The plan overrides `options`, all but the password.
  Unpacker(Content content, Options options, std::string_view bookmark, std::string_view plan);

  bool advance(FragmentDraft& draft) override;
  std::string bookmark() const override;
  std::string plan() const override;
  void label_fragments(Fragments& fragments) const override;
  void label_original(FlowFile& original, const Fragments& fragments) const override;

 private:
  enum class Stage { surveying, checking, repeating };

  bool holds_files() const { return format_ == Format::tar || format_ == Format::zip; }
  std::unique_ptr<EntryReader> make_reader() const;
  bool next_entry(FragmentDraft& draft);
  void prepare_entry(FragmentDraft& draft);
  void survey(const Entry& entry);
  void end_survey();
  void read_entry(FragmentDraft& draft);
  void complete_entry(FragmentDraft& draft);

  Content content_;
  Format format_ = Format::tar;
  Options options_;
  Stage stage_;
  std::uint64_t start_offset_ = 0;
  std::unique_ptr<EntryReader> reader_;

  std::uint64_t entries_ = 0;
  std::uint64_t wanted_entries_ = 0;
  std::uint64_t wanted_bytes_ = 0;

  std::string name_;             ///< of the entry at hand, if any
  std::optional<Entry> wanted_;  ///< until it is prepared
  std::optional<OpenEntry> open_;
  std::vector<char> buffer_;
  std::optional<std::string> first_identifier_;  ///< the `fragment.identifier` that the first entry brings, or empty
};

}  // namespace sluice::unpack
