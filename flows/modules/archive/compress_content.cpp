#include <algorithm>
#include <array>

#include <sluice/flows/sdk/codec_job.hpp>
#include <sluice/flows/sdk/codecs.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::archive_module {
namespace {

constexpr auto compression_format = "Compression Format";
constexpr auto by_mime_type = "use mime.type attribute";
constexpr auto max_expansion = "Maximum Expansion";
constexpr ByteSize free_expansion = gibibytes(1);

struct Format {
  std::string_view name;
  std::string_view extension;
  std::string_view type_written;
  std::array<std::string_view, 2> types_read;
  std::unique_ptr<codecs::Codec> (*compressor)(int level);
  std::unique_ptr<codecs::Codec> (*decompressor)();
  std::string_view detected_type{};  ///< what IdentifyMimeType calls it, where NiFi would pass it on still compressed
};

// clang-format off
constexpr auto formats = std::to_array<Format>({
    {"gzip", ".gz", "gzip", {"gzip", "x-gzip"}, codecs::gzip_compressor, codecs::gzip_decompressor},
    {"deflate", ".zlib", "gzip", {"deflate", "x-deflate"}, codecs::zlib_compressor, codecs::zlib_decompressor, "zlib"},
    {"bzip2", ".bz2", "x-bzip2", {"bzip2", "x-bzip2"}, codecs::bzip2_compressor, codecs::bzip2_decompressor},
    {"xz-lzma2", ".xz", "x-xz", {}, codecs::xz_compressor, codecs::xz_decompressor, "x-xz"},
    {"lzma", ".lzma", "x-lzma", {"x-lzma"}, codecs::lzma_compressor, codecs::lzma_decompressor},
    {"snappy", ".snappy", "x-snappy", {"x-snappy"}, codecs::snappy_java_compressor, codecs::snappy_java_decompressor},
    {"snappy-hadoop", ".snappy", "x-snappy-hadoop", {"x-snappy-hadoop"}, codecs::snappy_hadoop_compressor, nullptr},
    {"snappy framed", ".sz", "x-snappy-framed", {"x-snappy-framed"}, codecs::snappy_framed_compressor, codecs::snappy_framed_decompressor},
    {"lz4-framed", ".lz4", "x-lz4-framed", {"x-lz4-framed"}, codecs::lz4_compressor, codecs::lz4_decompressor, "x-lz4"},
    {"zstd", ".zst", "zstd", {"zstd"}, codecs::zstd_compressor, codecs::zstd_decompressor},
    {"brotli", ".br", "x-brotli", {"x-brotli"}, codecs::brotli_compressor, codecs::brotli_decompressor},
});
// clang-format on

/// What the types in `formats` start with.
constexpr std::string_view type_family = "application/";

const Format* format_of_type(std::string_view type, bool packs) {
  if (!type.starts_with(type_family) || type == type_family) return nullptr;
  type.remove_prefix(type_family.size());
  for (const Format& format : formats) {
    if (std::ranges::count(format.types_read, type) > 0 || (!packs && type == format.detected_type)) return &format;
  }
  return nullptr;
}

/// Reads streams until the input ends, since joining compressed files is a common way to append to one.
class MultiStreamDecompressor final : public codecs::Codec {
 public:
  MultiStreamDecompressor(const Format& format, std::uint64_t compressed_size, std::uint64_t ratio)
      : format_(format),
        compressed_size_(compressed_size),
        allowed_(std::max(free_expansion.bytes, std::min(compressed_size, UINT64_MAX / ratio) * ratio)) {}

  bool convert(std::string_view& input, bool is_last, const Emit& emit) override {
    if (!stream_) stream_ = format_.decompressor();
    try {
      const bool has_ended = stream_->convert(input, is_last, [&](std::string_view bytes) {
        emitted_ += bytes.size();
        emit(bytes);
      });
      if (has_ended) stream_.reset();
    } catch (const codecs::BadInput& error) {
      throw codecs::BadInput("cannot decompress the content as {}: {}", format_.name, error.what());
    }
    if (emitted_ > allowed_) {
      throw codecs::BadInput("it expands from {} to more than {}; if it can be trusted, raise {}",
                             to_text(ByteSize{compressed_size_}), to_text(ByteSize{allowed_}), max_expansion);
    }
    return !stream_ && is_last && input.empty();
  }

 private:
  const Format& format_;
  std::uint64_t compressed_size_;
  std::uint64_t allowed_;
  std::uint64_t emitted_ = 0;
  std::unique_ptr<codecs::Codec> stream_;
};

class CompressContent final : public Resumable {
 public:
  explicit CompressContent(Setup& setup)
      : compresses_(setup.text("Mode") == "compress"),
        level_(static_cast<int>(setup.integer("Compression Level"))),
        renames_(setup.boolean("Update Filename")),
        max_expansion_(static_cast<std::uint64_t>(setup.integer(max_expansion))),
        success_(setup.relationship("success")) {
    for (const Format& format : formats) {
      if (format.name == setup.text(compression_format)) format_ = &format;
    }
    if (!compresses_ && format_ != nullptr && format_->decompressor == nullptr) {
      setup.refuse(compression_format, "that format can only be written");
    }
  }

  std::unique_ptr<Job> begin(const FlowFile& flowfile, std::string_view /*position*/, Step& /*step*/) const override {
    const AttributeValue type = flowfile.get("mime.type");
    if (format_ == nullptr && !type) {
      return failing("it has no mime.type to tell the format by; set that attribute, or Compression Format");
    }
    const Format* format = format_ != nullptr ? format_ : format_of_type(type.text(), compresses_);
    if (format == nullptr) {
      return std::make_unique<CodecJob>(nullptr, [this](FlowFile&, const Content&, Step&) { return success_; });
    }
    if (!compresses_ && format->decompressor == nullptr)
      return failing("its mime.type names a format that can only be written");

    return std::make_unique<CodecJob>(
        compresses_ ? format->compressor(level_)
                    : std::make_unique<MultiStreamDecompressor>(*format, flowfile.size(), max_expansion_),
        [this, format](FlowFile& done, const Content& output, Step&) {
          done.set_content(output);
          label(done, *format);
          return success_;
        });
  }

 private:
  static std::unique_ptr<Job> failing(const char* reason) {
    return std::make_unique<CodecJob>(nullptr,
                                      [reason](FlowFile&, const Content&, Step& step) { return step.fail(reason); });
  }

  void label(FlowFile& flowfile, const Format& format) const {
    const std::string name = renames_ ? flowfile.get("filename").text() : "";
    if (compresses_) {
      flowfile.set("mime.type", fmt::format("{}{}", type_family, format.type_written));
      if (renames_) flowfile.set("filename", fmt::format("{}{}", name, format.extension));
      return;
    }
    flowfile.remove("mime.type");
    const std::size_t stem = name.size() - std::min(name.size(), format.extension.size());
    if (equals_ignoring_case(name.substr(stem), format.extension)) flowfile.set("filename", name.substr(0, stem));
  }

  bool compresses_;
  const Format* format_ = nullptr;
  int level_;
  bool renames_;
  std::uint64_t max_expansion_;
  Relationship success_;
};

}  // namespace

Spec compress_content_spec() {
  std::vector<Choice> format_choices{{by_mime_type}};
  for (const Format& format : formats) format_choices.push_back({std::string(format.name)});
  return {
      .type = "CompressContent",
      .summary = "Compresses or decompresses the content.",
      .details =
          "Compressed streams that follow one another are all read; anything else after the first is a failure. "
          "Content may expand to 1 GB or by Maximum Expansion, whichever is more.",
      .properties = {{.name = "Mode",
                      .summary = "Whether to compress or to decompress.",
                      .type = PropertyType::choice,
                      .default_value = "compress",
                      .choices = {{"compress"}, {"decompress"}}},
                     {.name = compression_format,
                      .summary = "The format. By default it follows from `mime.type`, and content of any other type "
                                 "passes unchanged. As in NiFi, `snappy-hadoop` can only be written.",
                      .type = PropertyType::choice,
                      .default_value = by_mime_type,
                      .choices = std::move(format_choices)},
                     {.name = "Compression Level",
                      .summary = "Higher is smaller and slower. For gzip, deflate, xz, zstd and brotli.",
                      .type = PropertyType::choice,
                      .default_value = "1",
                      .choices = {{"0"}, {"1"}, {"2"}, {"3"}, {"4"}, {"5"}, {"6"}, {"7"}, {"8"}, {"9"}}},
                     {"Update Filename", "Whether to add or remove the format's extension.", PropertyType::boolean,
                      "false"},
                     {.name = max_expansion,
                      .summary =
                          "How many times its own size content may expand to, past the first 1 GB. NiFi has no limit.",
                      .type = PropertyType::integer,
                      .default_value = "200",
                      .minimum = 1}},
      .relationships = {{"success", "The flowfile, with its new content."},
                        {"failure",
                         "The flowfile, unchanged, if its content is damaged or expands too far, or it has no "
                         "`mime.type` to show the format."}},
      .writes = {{"mime.type", "The format's type after compressing; removed after decompressing."}},
      .example = R"({"Compression Format": "zstd", "Update Filename": true})",
      .create = construct<CompressContent>,
  };
}

}  // namespace sluice::archive_module
