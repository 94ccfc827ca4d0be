#include <algorithm>
#include <array>

#include <sluice/flows/modules/archive/merge/avro_bundle_writer.hpp>
#include <sluice/flows/modules/archive/merge/content_bundle_job.hpp>
#include <sluice/flows/modules/archive/merge/entry_metadata.hpp>
#include <sluice/flows/modules/archive/merge/tar_bundle_writer.hpp>
#include <sluice/flows/modules/archive/merge/zip_bundle_writer.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::archive_module {
namespace {

constexpr auto merge_format = "Merge Format";
constexpr auto metadata_strategy = "Metadata Strategy";
constexpr auto delimiter_strategy = "Delimiter Strategy";
constexpr auto header = "Header";
constexpr auto footer = "Footer";
constexpr auto demarcator = "Demarcator";
constexpr auto compression_level = "Compression Level";
constexpr auto keep_path = "Keep Path";
constexpr auto modified_time = "Tar Modified Time";

constexpr auto concatenation = "Binary Concatenation";
constexpr auto stream_v3 = "FlowFile Stream, v3";
constexpr auto stream_v2 = "FlowFile Stream, v2";
constexpr auto tar_v1 = "FlowFile Tar, v1";
constexpr auto no_delimiters = "Do Not Use Delimiters";

/// In the order of AvroMetadata.
constexpr auto metadata_strategies = std::to_array<std::string_view>(
    {"Use First Metadata", "Keep Only Common Metadata", "Do Not Merge Uncommon Metadata", "Ignore Metadata"});

constexpr ByteSize max_delimiter_size = mebibytes(16);

std::string read_delimiter(const std::string& path, FileSystem& files) {
  const std::unique_ptr<File> file = files.open(path, OpenMode::read);
  const FileStatus status = file->status();
  if (status.kind != FileKind::regular || status.size > max_delimiter_size.bytes) {
    throw Error("the delimiter '{}' must be a regular file of at most {}", printable(path),
                to_text(max_delimiter_size));
  }
  std::string bytes(status.size, '\0');
  bytes.resize(file->read(0, bytes));
  return bytes;
}

class MergeContent final : public Merger {
 public:
  explicit MergeContent(Setup& setup)
      : Merger(setup),
        format_(setup.text(merge_format)),
        keep_(MergedAttributes::keep_of(setup)),
        reads_files_(setup.text(delimiter_strategy) == "Filename"),
        compression_level_(static_cast<int>(setup.integer(compression_level))),
        metadata_(static_cast<AvroMetadata>(std::ranges::find(metadata_strategies, setup.text(metadata_strategy)) -
                                            metadata_strategies.begin())),
        keeps_path_(setup.boolean(keep_path)),
        modified_(setup.expression(modified_time)) {
    if (format_ == concatenation && setup.text(delimiter_strategy) != no_delimiters) {
      delimiters_ = {setup.expression(header), setup.expression(demarcator), setup.expression(footer)};
    } else {
      warn_if_set(setup, {header, footer, demarcator}, "content is concatenated, with a Delimiter Strategy");
    }
    if (format_ != concatenation) warn_if_set(setup, {delimiter_strategy}, "content is concatenated");
    if (format_ != "Avro") warn_if_set(setup, {metadata_strategy}, "the format is Avro");
    if (format_ != "ZIP") warn_if_set(setup, {compression_level}, "the format is ZIP");
    if (format_ != "ZIP" && format_ != "TAR") warn_if_set(setup, {keep_path}, "the format is ZIP or TAR");
    if (format_ != "TAR") {
      warn_if_set(setup, {modified_time}, "the format is TAR");
    } else if (modified_.constant() && !parse_entry_time(modified_.text({}))) {
      setup.warn(modified_time, "it is not like 2024-05-06T07:08:09+0200, so entries will be dated 1980-01-02");
    }
  }

  void check(Environment& environment) const override {
    for (const Expression& name : delimiters_) {
      if (reads_files_ && name.constant() && !name.source().empty()) read_delimiter(name.text({}), environment.files());
    }
  }

 private:
  std::string delimiter(const Expression& property, const FlowFile& first, Step& step) const {
    if (!reads_files_ || property.source().empty()) return property.text(first);
    try {
      return read_delimiter(property.text(first), step.environment().files());
    } catch (const FileError& error) {
      if (error.is_outage()) throw Outage(error.what());
      throw;
    }
  }

  ContentBundlePlan plan_format(const FlowFile& first, Step& step) const {
    const auto plan = [](std::unique_ptr<BundleWriter> writer, const char* extension, const char* mime_type) {
      return ContentBundlePlan{.writer = std::move(writer), .extension = extension, .mime_type = mime_type};
    };
    if (format_ == "TAR") return plan(tar_bundle_writer(keeps_path_, modified_), ".tar", "application/tar");
    if (format_ == "ZIP") return plan(zip_bundle_writer(keeps_path_, compression_level_), ".zip", "application/zip");
    if (format_ == "Avro") return plan(avro_bundle_writer(metadata_), "", "application/avro-binary");
    if (format_ == stream_v3) return plan(flowfile_stream_bundle_writer(3), ".pkg", "application/flowfile-v3");
    if (format_ == stream_v2) return plan(flowfile_stream_bundle_writer(2), ".pkg", "application/flowfile-v2");
    if (format_ == tar_v1) return plan(flowfile_tar_bundle_writer(), ".pkg", "application/flowfile-v1");

    const Delimiters texts{delimiter(delimiters_[0], first, step), delimiter(delimiters_[1], first, step),
                           delimiter(delimiters_[2], first, step)};
    return {.writer = concatenating_bundle_writer(texts), .delimiters = texts, .mime_type = "application/octet-stream"};
  }

  std::unique_ptr<BundleJob> begin(const FlowFile& first, std::uint64_t count, Step& step) const override {
    ContentBundlePlan plan = plan_format(first, step);
    plan.keep = keep_;
    if (const AttributeValue name = first.get(count == 1 ? "filename" : "segment.original.filename")) {
      plan.name = name.text();
    }
    return content_bundle_job(std::move(plan));
  }

  std::string format_;
  MergedAttributes::Keep keep_;
  bool reads_files_;
  std::array<Expression, 3> delimiters_;  ///< in the order of Delimiters; empty where unset
  int compression_level_;
  AvroMetadata metadata_;
  bool keeps_path_;
  Expression modified_;
};

std::vector<PropertySpec> format_properties() {
  const auto choice = [](const char* name, const char* summary, const char* preset, std::vector<Choice> choices) {
    return PropertySpec{name, summary, PropertyType::choice, preset, false, Expressions::none, std::move(choices)};
  };
  const auto text = [](const char* name, const char* summary) {
    return PropertySpec{.name = name, .summary = summary, .expressions = Expressions::flowfile};
  };
  std::vector<Choice> strategies;
  strategies.reserve(metadata_strategies.size());
  for (const std::string_view name : metadata_strategies) strategies.push_back({std::string(name)});
  return {
      choice(merge_format, "How the members are packed. The FlowFile formats keep their attributes.", concatenation,
             {{concatenation}, {"TAR"}, {"ZIP"}, {stream_v3}, {stream_v2}, {tar_v1}, {"Avro"}}),
      MergedAttributes::property(),
      choice(metadata_strategy,
             "Avro: the bundle has the first member's own header entries, unless they are ignored. By default a member "
             "with other or further entries is left out; with `Keep Only Common Metadata`, only one with other values.",
             "Do Not Merge Uncommon Metadata", std::move(strategies)),
      choice(delimiter_strategy,
             "Concatenation: whether the next three properties are the text itself, or name files (of at most 16 MB) "
             "that hold it. They read the attributes of the first member.",
             no_delimiters, {{no_delimiters}, {"Filename"}, {"Text"}}),
      text(header, "What comes before the first member."),
      text(demarcator, "What comes between members."),
      text(footer, "What comes after the last member."),
      choice(compression_level, "ZIP: from 0, no compression, to 9, the slowest.", "1",
             {{"0"}, {"1"}, {"2"}, {"3"}, {"4"}, {"5"}, {"6"}, {"7"}, {"8"}, {"9"}}),
      {.name = keep_path,
       .summary = "ZIP and TAR: whether an entry's name has the member's `path` before its `filename`.",
       .type = PropertyType::boolean,
       .default_value = "false"},
      {.name = modified_time,
       .summary = "TAR: an entry's time, as `2024-05-06T07:08:09+0200`. Anything else gives 1980-01-02.",
       .default_value = "${file.lastModifiedTime}",
       .expressions = Expressions::flowfile},
  };
}

}  // namespace

Spec merge_content_spec() {
  Spec spec{
      .type = "MergeContent",
      .summary = "Joins flowfiles into bundles: by count and size, or by putting fragments back together.",
      .details =
          "Flowfiles wait in bins on disk, outside their queue, so no threshold cuts a bundle short. Defragment groups "
          "by `fragment.identifier`, orders by `fragment.index`, and merges when it has `fragment.count` fragments; "
          "the bundle then gets back the `fragment.*` attributes that the split overwrote. See "
          "[Merging](guides/merging.md).",
      .properties = BinRules::properties(),
      .relationships = Merger::relationships(),
      .writes = {{"filename",
                  "The name of the only member, or else the first member's `segment.original.filename`, or else the "
                  "bundle's uuid; then `.tar`, `.zip` or, for the FlowFile formats, `.pkg`."},
                 {"mime.type", "The format's type. For concatenation, the members' type if they all have the same."}},
      .example = R"({"Merge Strategy": "Defragment", "Delimiter Strategy": "Text", "Demarcator": "\n"})",
      .create = construct<MergeContent>,
      .keeps_bins = true,
      .nifi = {.old_keys = {{"Demarcator File", "Demarcator"},
                            {"Footer File", "Footer"},
                            {"Header File", "Header"},
                            {"mergecontent-metadata-strategy", "Metadata Strategy"}},
               .new_keys = {{"Maximum Number of Bins", "Maximum number of Bins"}},
               .defaults = {{"Delimiter Strategy", "Filename", NifiVersion{1, 13}}}},
  };
  std::ranges::move(format_properties(), std::back_inserter(spec.properties));
  std::ranges::move(Merger::written_attributes(), std::back_inserter(spec.writes));
  return spec;
}

}  // namespace sluice::archive_module
