#include <array>

#include <sluice/flows/modules/archive/unpack/archive_extractor.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/splitting/splitter.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::archive_module {
namespace {

constexpr auto packaging_format = "Packaging Format";
constexpr auto name_charset = "Filename Character Set";
constexpr auto file_filter = "File Filter";
constexpr auto password = "Password";
constexpr auto allow_descriptors = "Allow Stored Entries With Data Descriptor";
constexpr auto max_expansion = "Maximum Expansion";
constexpr auto by_mime_type = "use mime.type attribute";

constexpr auto media_types = std::to_array<std::pair<std::string_view, ArchiveFormat>>({
    {"application/tar", ArchiveFormat::tar},
    {"application/x-tar", ArchiveFormat::tar},
    {"application/x-gtar", ArchiveFormat::tar},
    {"application/zip", ArchiveFormat::zip},
    {"application/x-zip-compressed", ArchiveFormat::zip},
    {"application/flowfile-v3", ArchiveFormat::flowfile_v3},
    {"application/flowfile-v2", ArchiveFormat::flowfile_v2},
    {"application/flowfile-v1", ArchiveFormat::flowfile_v1},
});

class UnpackContent final : public ExtractingSplitter {
 public:
  explicit UnpackContent(Setup& setup)
      : ExtractingSplitter(setup, "success", 1),
        options_{setup.text(file_filter),
                 setup.regex(file_filter),
                 {setup.text(name_charset), setup.text(password), setup.boolean(allow_descriptors)},
                 static_cast<std::uint64_t>(setup.integer(max_expansion))} {
    for (const auto& [type, format] : media_types) {
      if (name_of(format) == setup.text(packaging_format)) format_ = format;
    }
    if (setup.has(password) && trim(options_.zip.password).empty()) setup.refuse(password, "it must not be blank");
    try {
      decode_text("", options_.zip.charset);
    } catch (const Error& error) {
      setup.refuse(name_charset, error.what());
    }

    if (!format_ || format_ == ArchiveFormat::zip) return;
    if (setup.has(password)) setup.warn(password, "only zip archives have one");
    if (options_.zip.charset != "UTF-8") setup.warn(name_charset, "it applies to zip archives alone");
    if (format_ != ArchiveFormat::tar && options_.filter_pattern != ".*") {
      setup.warn(file_filter, "it applies to tar and zip archives alone");
    }
  }

 private:
  std::unique_ptr<FragmentExtractor> extractor(const FlowFile& flowfile) const override {
    const std::optional<ArchiveFormat> format = format_ ? format_ : format_by_type(flowfile);
    return format ? std::make_unique<ArchiveExtractor>(flowfile.content(), *format, options_) : nullptr;
  }

  std::unique_ptr<FragmentExtractor> extractor_at(const Content& content, std::string_view bookmark,
                                                  std::string_view plan) const override {
    return std::make_unique<ArchiveExtractor>(content, options_, bookmark, plan);
  }

  static std::optional<ArchiveFormat> format_by_type(const FlowFile& flowfile) {
    const AttributeValue given = flowfile.get("mime.type");
    if (!given) throw Error("it has no mime.type to tell its format by; set that attribute, or {}", packaging_format);
    for (const auto& [type, format] : media_types) {
      if (equals_ignoring_case(given.text(), type)) return format;
    }
    return std::nullopt;
  }

  UnpackOptions options_;
  std::optional<ArchiveFormat> format_;
};

}  // namespace

Spec unpack_content_spec() {
  return {
      .type = "UnpackContent",
      .summary =
          "Makes a flowfile of each file in a tar or zip archive, or of each flowfile in one of NiFi's packages.",
      .details =
          "The whole archive is checked first, a zip's checksums included, so one that is damaged or cut short gives "
          "nothing. A tar archive must end in its blocks of zeros, and must not be compressed. Zip entries may be "
          "stored, or compressed by deflate or bzip2. Memory grows only with the number of hard links, and what is not "
          "compressed is not copied.\n\n"
          "Directories are left out. A hard link has the content of its target. A symbolic link is never followed: in "
          "a tar archive it gives an empty flowfile with `file.linkTarget`, and in a zip its content is the name of "
          "its target. A device or a pipe is empty. No name can escape a directory: in `filename`, `path` and "
          "`absolute.path`, a `..` or a leading `/` that the archive brings is taken out, and the value as given is "
          "kept in `path.unsafe` and so on.\n\n"
          "An archive may have 10,000,000 entries, and may expand to 1 GB or by Maximum Expansion, whichever is more. "
          "A packaged flowfile may have 10,000 attributes, of 8 MB in all. It gets those in place of the ones below, "
          "except for `uuid`, and `mime.type` only if it brings none. An extension `.tar`, `.zip` or `.pkg` is left "
          "out of `segment.original.filename`.",
      .properties =
          {{.name = packaging_format,
            .summary = "The archive's format. By `mime.type`, that is `application/` and then `tar`, `x-tar`, "
                       "`x-gtar`, `zip`, `x-zip-compressed`, `flowfile-v3`, `flowfile-v2` or `flowfile-v1`.",
            .type = PropertyType::choice,
            .default_value = by_mime_type,
            .choices = {{by_mime_type},
                        {"tar"},
                        {"zip"},
                        {"flowfile-stream-v3"},
                        {"flowfile-stream-v2"},
                        {"flowfile-tar-v1"}}},
           {.name = name_charset,
            .summary = "For names in a zip that are not marked as UTF-8; older ones from Windows need `Cp437`. What is "
                       "not valid in it becomes `?`.",
            .default_value = "UTF-8"},
           {.name = file_filter,
            .summary = "Of a tar or zip archive, only the files with a match somewhere in their full name are taken.",
            .type = PropertyType::regex,
            .default_value = ".*"},
           {.name = password,
            .summary = "For zip entries that are encrypted, by ZipCrypto or AES. It is never shown or stored.",
            .is_secret = true},
           {.name = allow_descriptors,
            .summary = "Whether to take a zip with an uncompressed entry whose size comes after its data.",
            .type = PropertyType::boolean,
            .default_value = "false"},
           {.name = max_expansion,
            .summary = "How many times its own size an archive may expand to, past the first 1 GB. NiFi has no limit.",
            .type = PropertyType::integer,
            .default_value = "200",
            .minimum = 1}},
      .relationships = {{"success",
                         "The files, in order; or the input as it is, if its `mime.type` is not that of an archive."},
                        {"original", "The archive, after its last file."},
                        {"failure",
                         "An input that is damaged, is past a limit, has no file to take, or lacks the `mime.type` or "
                         "the password that is needed."}},
      .writes = fragment_attribute_specs(
          {{"filename", "The last part of the entry's name."},
           {"path", "The rest of the name: `a/b/` from a tar archive, `a/b` from a zip, and `/` if there is none."},
           {"<name>", "From a FlowFile package, each attribute that it holds."},
           {"mime.type", "`application/octet-stream`."},
           {"file.size", "The unpacked size in bytes."},
           {"file.lastModifiedTime", "As `2024-03-01T14:30:00+0100`, in the local zone."},
           {"file.creationTime", "If a tar archive has it; or else the time of modification."},
           {"file.lastAccessTime", "If the archive has it."},
           {"file.lastMetadataChange", "If a tar archive has it."},
           {"file.permissions", "As `rw-r--r--`, if the archive has them."},
           {"file.owner", "The user's name in a tar archive."},
           {"file.group", "The group's name in a tar archive."},
           {"file.linkTarget", "What a link in a tar archive points to."},
           {"file.encryptionMethod", "For a zip: `NONE`, `ZIP_STANDARD` or `AES`."}}),
      .example = R"({"Packaging Format": "zip", "File Filter": "\\.csv$"})",
      .create = construct<UnpackContent>,
      .nifi = {.old_keys = {{"allow-stored-entries-wdd", "Allow Stored Entries With Data Descriptor"}}},
  };
}

}  // namespace sluice::archive_module
