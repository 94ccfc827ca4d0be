#include <sluice/flows/base/text.hpp>
#include <sluice/flows/base/units.hpp>
#include <sluice/flows/formats/archive/content_window.hpp>
#include <sluice/flows/formats/archive/flowfile_package.hpp>
#include <sluice/flows/formats/archive/properties_xml.hpp>
#include <sluice/flows/formats/archive/tar_entries.hpp>

namespace sluice::formats::archives {
namespace {

constexpr std::string_view signature = "NiFiFF3";

void limit_attributes(std::uint64_t count, std::uint64_t bytes) {
  constexpr std::uint64_t max_count = 10'000;
  constexpr ByteSize max_size = mebibytes(8);
  if (count > max_count || bytes > max_size.bytes) {
    throw Error("a flowfile in it declares more than {} attributes or {} of them; is it of another format?", max_count,
                to_text(max_size));
  }
}

class StreamReader final : public EntryReader {
 public:
  StreamReader(const Content& content, std::uint64_t offset, bool has_signatures)
      : window_(content), offset_(offset), has_signatures_(has_signatures) {}

  std::optional<ArchiveEntry> next() override {
    if (offset_ == window_.size()) return std::nullopt;
    const std::uint64_t start = offset_;
    if (has_signatures_ && take(signature.size()) != signature) {
      throw Error("byte {} does not begin a flowfile with \"{}\"", start, signature);
    }
    const std::uint64_t count = length();
    if (count == 0) throw Error("the flowfile at byte {} has no attributes", start);
    fields_.clear();
    while (fields_.size() < 2 * count) {
      const std::uint64_t size = length();
      limit_attributes(count, offset_ - start + size);
      fields_.emplace_back(take(size));
    }
    const std::uint64_t size = number(8);
    content_ = window_.part(offset_, size);
    offset_ += size;
    return ArchiveEntry{.size = size, .header_bytes = offset_ - size - start};
  }

  OpenEntry open() override {
    AttributeMap attributes;
    for (std::size_t index = 0; index < fields_.size(); index += 2) {
      attributes[decode_text(fields_[index], "UTF-8")] = decode_text(fields_[index + 1], "UTF-8");
    }
    return {std::move(attributes), content_};
  }

  std::size_t read(std::span<char> /*buffer*/) override { return 0; }
  std::uint64_t offset() const override { return offset_; }

 private:
  std::string_view take(std::size_t size) { return window_.at(std::exchange(offset_, offset_ + size), size); }

  std::uint64_t number(std::size_t size) {
    std::uint64_t value = 0;
    for (const char byte : take(size)) value = (value << 8U) | static_cast<unsigned char>(byte);
    return value;
  }

  std::uint64_t length() {
    const std::uint64_t brief = number(2);
    return brief == 0xFFFF ? number(4) : brief;
  }

  ContentWindow window_;
  std::uint64_t offset_;
  bool has_signatures_;
  std::vector<std::string> fields_;  ///< names and values in turn
  Content content_;
};

class FlowFileTarReader final : public EntryReader {
 public:
  FlowFileTarReader(const Content& content, std::uint64_t offset)
      : tar_(content, offset, TarEntries::AfterEnd::another_archive) {}

  std::optional<ArchiveEntry> next() override {
    const std::optional<ArchiveEntry> first = tar_.next();
    if (!first) return std::nullopt;
    xml_ = take(first, "flowfile.attributes");
    limit_attributes(0, xml_.size());
    content_ = take(tar_.next(), "flowfile.content");
    return ArchiveEntry{.size = content_.size(), .header_bytes = xml_.size()};
  }

  OpenEntry open() override {
    AttributeMap attributes = parse_properties_xml(xml_.text());
    limit_attributes(attributes.size(), 0);
    return {std::move(attributes), content_};
  }

  std::size_t read(std::span<char> /*buffer*/) override { return 0; }
  std::uint64_t offset() const override { return tar_.offset(); }

 private:
  Content take(const std::optional<ArchiveEntry>& entry, std::string_view name) {
    std::optional<Content> content = entry && entry->name == name ? tar_.open().stored : std::nullopt;
    if (!content) throw Error("it must hold the plain files flowfile.attributes and flowfile.content, in that order");
    return std::move(*content);
  }

  TarEntries tar_;
  Content xml_;
  Content content_;
};

}  // namespace

std::unique_ptr<EntryReader> read_flowfile_stream(const Content& content, std::uint64_t offset, bool has_signatures) {
  return std::make_unique<StreamReader>(content, offset, has_signatures);
}

std::unique_ptr<EntryReader> read_flowfile_tar(const Content& content, std::uint64_t offset) {
  return std::make_unique<FlowFileTarReader>(content, offset);
}

}  // namespace sluice::formats::archives
