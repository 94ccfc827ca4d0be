#include <array>

#include <sluice/flows/modules/archive/unpack/archive_extractor.hpp>
#include <sluice/flows/modules/archive/unpack/tar_reader.hpp>
#include <sluice/flows/sdk/archives.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::archive_module {
namespace {

constexpr std::size_t buffer_bytes = kibibytes(128).bytes;

/// What it costs to find an entry and to open it, as bytes decompressed in that time.
constexpr std::uint64_t header_cost_bytes = 512;
constexpr std::uint64_t opening_cost_bytes = 4096;

/// Gives the attribute the value that it had before the split.
void uncover(FlowFile& flowfile, std::string_view name, const Split& split) {
  if (const auto found = split.covered.find(name); found != split.covered.end()) {
    flowfile.set(name, found->second);
  } else {
    flowfile.remove(name);
  }
}

}  // namespace

std::string_view name_of(ArchiveFormat format) {
  constexpr std::array names{"tar", "zip", "flowfile-stream-v3", "flowfile-stream-v2", "flowfile-tar-v1"};
  return names.at(static_cast<std::size_t>(format));
}

ArchiveExtractor::ArchiveExtractor(Content content, ArchiveFormat format, UnpackOptions options)
    : content_(std::move(content)), format_(format), options_(std::move(options)), phase_(Phase::reading_headers) {}

ArchiveExtractor::ArchiveExtractor(Content content, UnpackOptions options, std::string_view bookmark,
                                   std::string_view plan)
    : content_(std::move(content)),
      options_(std::move(options)),
      phase_(Phase::repeating),
      start_offset_(bookmark.empty() ? 0 : Decoder(bookmark).number()) {
  Decoder in(plan);
  format_ = static_cast<ArchiveFormat>(in.number());
  if (const std::string_view pattern = in.text(); pattern != options_.filter_pattern) {
    options_.filter_pattern = pattern;
    options_.filter = Regex(pattern);
  }
  options_.zip.charset = in.text();
  options_.zip.allows_stored_with_descriptor = true;
  first_identifier_ = in.text();
}

std::string ArchiveExtractor::bookmark() const { return Encoder().number(reader_->offset()).take(); }

std::string ArchiveExtractor::plan() const {
  Encoder out;
  out.number(static_cast<std::uint64_t>(format_)).text(options_.filter_pattern).text(options_.zip.charset);
  return out.text(first_identifier_.value_or("")).take();
}

std::unique_ptr<formats::archives::EntryReader> ArchiveExtractor::make_reader() const {
  if (format_ == ArchiveFormat::tar) return read_tar(content_, start_offset_);
  if (format_ == ArchiveFormat::zip) return read_zip(content_, start_offset_, options_.zip);
  if (format_ == ArchiveFormat::flowfile_v1) return formats::archives::read_flowfile_tar(content_, start_offset_);
  return formats::archives::read_flowfile_stream(content_, start_offset_, format_ == ArchiveFormat::flowfile_v3);
}

bool ArchiveExtractor::advance(FragmentBuilder& builder) {
  try {
    if (!wanted_ && !open_) return next_entry(builder);
    wanted_ ? prepare_entry(builder) : read_entry(builder);
    return true;
  } catch (const Error& error) {
    throw Error("cannot unpack it as {}: {}{}", name_of(format_), name_.empty() ? "" : quote(name_) + ": ",
                error.what());
  }
}

bool ArchiveExtractor::next_entry(FragmentBuilder& builder) {
  name_.clear();
  if (!reader_) reader_ = make_reader();
  const std::optional<formats::archives::ArchiveEntry> entry = reader_->next();
  if (!entry) {
    if (phase_ != Phase::reading_headers) return false;
    end_headers();
    return true;
  }

  builder.count_work(header_cost_bytes + entry->header_bytes);
  if (phase_ == Phase::reading_headers) formats::archives::limit_entries(++entries_);
  if (!holds_files() || (!entry->is_directory && options_.filter.is_found_in(entry->name))) {
    name_ = entry->name;
    wanted_ = entry;
  }
  return true;
}

void ArchiveExtractor::prepare_entry(FragmentBuilder& builder) {
  if (!reader_->prepare(wanted_.value())) return builder.count_work(header_cost_bytes);
  if (phase_ == Phase::reading_headers) {
    name_.clear();
    check_limits(wanted_.value());
  } else {
    builder.count_work(opening_cost_bytes);
    open_ = reader_->open();
  }
  wanted_.reset();
}

void ArchiveExtractor::check_limits(const formats::archives::ArchiveEntry& entry) {
  ++wanted_entries_;
  const std::uint64_t by_ratio = std::min(options_.max_expansion, UINT64_MAX / content_.size()) * content_.size();
  const std::uint64_t allowed = std::max(free_expansion.bytes, by_ratio);
  if (entry.size > allowed - wanted_bytes_) {
    throw Error("it expands from {} to more than {}; if it can be trusted, raise Maximum Expansion",
                to_text(ByteSize{content_.size()}), to_text(ByteSize{allowed}));
  }
  wanted_bytes_ += entry.size;
}

void ArchiveExtractor::end_headers() {
  if (entries_ == 0) throw Error("it has no entries");
  if (wanted_entries_ == 0) throw Error("none of its {} entries is a file that File Filter matches", entries_);
  phase_ = Phase::checking;
  reader_.reset();
}

void ArchiveExtractor::read_entry(FragmentBuilder& builder) {
  if (open_->stored && (!open_->has_checksum || phase_ != Phase::checking)) return complete_entry(builder);
  buffer_.resize(buffer_bytes);
  const std::size_t size = reader_->read(buffer_);
  if (size == 0) return complete_entry(builder);
  if (open_->stored) {
    builder.count_work(size);
  } else {
    builder.write({buffer_.data(), size});
  }
}

void ArchiveExtractor::complete_entry(FragmentBuilder& builder) {
  if (open_->stored) builder.append(*open_->stored);
  AttributeMap& attributes = open_->attributes;
  formats::archives::confine_names(attributes);
  if (!first_identifier_) {
    const auto found = attributes.find("fragment.identifier");
    first_identifier_ = found != attributes.end() ? found->second : "";
  }
  builder.complete(std::move(attributes));
  open_.reset();
}

void ArchiveExtractor::label_fragments(Fragments& fragments) const {
  FlowFile& model = fragments.model;
  model.set("mime.type", "application/octet-stream");
  if (holds_files()) {
    // MergeContent adds the extension again.
    const std::string name = model.get("filename").text();
    if (name.ends_with(".tar") || name.ends_with(".zip") || name.ends_with(".pkg")) {
      model.set("segment.original.filename", name.substr(0, name.size() - 4));
    }
    return;
  }
  // Packaged flowfiles come back as they were, so they are not labelled as fragments of their package.
  for (const char* name : {"fragment.identifier", "fragment.index", "fragment.count", "segment.original.filename"}) {
    uncover(model, name, *fragments.split);
  }
}

void ArchiveExtractor::label_original(FlowFile& original, const Fragments& fragments) const {
  if (holds_files()) return;
  uncover(original, "fragment.identifier", *fragments.split);
  if (first_identifier_ && !first_identifier_->empty()) original.set("fragment.identifier", *first_identifier_);
}

}  // namespace sluice::archive_module
