#include <algorithm>
#include <atomic>
#include <iterator>
#include <mutex>

#include <sluice/flows/modules/standard/content/mime_info.hpp>
#include <sluice/flows/modules/standard/content/preset_media_types.hpp>
#include <sluice/flows/modules/standard/text/text_stream.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto strategy = "Config Strategy";
constexpr auto config_body = "Config Body";
constexpr auto config_file = "Config File";
constexpr auto config_of_either_kind = "Custom MIME Configuration";
constexpr ByteSize largest_config = mebibytes(16);

constexpr AttributeKey filename_key{"filename"};
constexpr AttributeKey type_key{"mime.type"};
constexpr AttributeKey extension_key{"mime.extension"};
constexpr AttributeKey charset_key{"mime.charset"};

class IdentifyMimeType final : public Plain {
 public:
  explicit IdentifyMimeType(Setup& setup)
      : uses_name_(setup.boolean("Use Filename In Detection")),
        has_presets_(setup.text(strategy) != "Replace"),
        success_(setup.relationship("success")) {
    std::vector<const char*> sources{config_of_either_kind, config_body, config_file};
    std::erase_if(sources, [&](const char* name) { return !setup.has(name); });
    if (setup.text(strategy) == "Preset") {
      if (!sources.empty()) setup.warn(strategy, "with `Preset`, the types that the flow defines are not used");
      types_.emplace(with_presets({}));
    } else if (sources.size() != 1) {
      setup.refuse(strategy,
                   fmt::format("it needs just one of {}, {} and {}", config_of_either_kind, config_body, config_file));
    } else {
      configure(setup, sources.front());
    }
  }

  void check(Environment& environment) const override { types(environment); }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const MediaTypeDetector& known = types(step.environment());
    const Pooled<std::string> buffer;
    const std::string_view head = read_start(flowfile, MediaTypeDetector::head_bytes, step, *buffer);
    AttributeValue::Buffer name;
    const std::string_view type = known.identify(head, uses_name_ ? flowfile.get(filename_key).text(name) : "");
    flowfile.set(type_key, type);
    flowfile.set(extension_key, known.extension_of(type));
    if (type.starts_with("text/")) flowfile.set(charset_key, charset_of(head));
    return success_;
  }

 private:
  void configure(Setup& setup, std::string_view property) {
    const std::string text = setup.text(property);
    if (property == config_body || (property == config_of_either_kind && text.find('<') != std::string::npos)) {
      try {
        types_.emplace(with_presets(parse_mime_info(text)));
      } catch (const Error& error) {
        setup.refuse(property, error.what());
      }
    } else if (text.find("://") != std::string::npos) {
      setup.refuse(property, "it cannot be a URL: give the XML itself, or the path of a file");
    } else {
      path_ = text;
    }
  }

  std::vector<MediaType> with_presets(std::vector<MediaType> own) const {
    std::vector<MediaType> all = has_presets_ ? preset_media_types() : std::vector<MediaType>();
    std::ranges::move(own, std::back_inserter(all));
    return all;
  }

  /// Validation touches no files, so a file of types is read at the start.
  const MediaTypeDetector& types(Environment& environment) const {
    if ((path_.empty() && types_) || is_read_.load(std::memory_order_acquire)) return *types_;
    const std::scoped_lock lock(mutex_);
    if (types_) return *types_;
    try {
      const auto file = environment.files().open(path_, OpenMode::read);
      const std::uint64_t size = file->status().size;
      if (size > largest_config.bytes) throw Error("it is larger than {}", to_text(largest_config));
      std::string xml(size, '\0');
      xml.resize(file->read(0, xml));
      types_.emplace(with_presets(parse_mime_info(xml)));
      is_read_.store(true, std::memory_order_release);
      return *types_;
    } catch (const Error& error) {
      throw Outage("cannot use the types in {}: {}", printable(path_), error.what());
    }
  }

  bool uses_name_;
  bool has_presets_;
  std::string path_;
  Relationship success_;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_read_ = false;
  mutable std::optional<MediaTypeDetector> types_;
};

}  // namespace

Spec identify_mime_type_spec() {
  return {
      .type = "IdentifyMimeType",
      .summary = "Detects the MIME type of the content from its first 64 KB and from `filename`.",
      .details =
          "It knows about 120 common types, by NiFi's names for them; all else is `text/plain` or "
          "`application/octet-stream`. JSON and CSV are recognized only by the file name.\n\n"
          "Further types are defined as in NiFi, in a `<mime-info>` document with `<glob>`, `<magic>`, `<root-XML>` "
          "and `<sub-class-of>`. Regular expressions in it are refused.",
      .properties = {{"Use Filename In Detection", "Whether the name may narrow down what the content shows.",
                      PropertyType::boolean, "true"},
                     {.name = strategy,
                      .summary = "Whether to use the built-in types, the flow's own, or both.",
                      .type = PropertyType::choice,
                      .default_value = "Preset",
                      .choices = {{"Preset"}, {"Replace"}, {"Merge"}}},
                     {config_of_either_kind, "The flow's own types: their XML, or the path of a file that holds it."},
                     {config_body, "That XML, as NiFi's earlier releases name it."},
                     {.name = config_file,
                      .summary = "A file of that XML, which is read at the start.",
                      .expressions = Expressions::environment}},
      .relationships = {{"success", "Every flowfile."}},
      .writes = {{"mime.type", "Such as `image/png`."},
                 {"mime.extension", "The usual extension of that type, such as `.png`; empty if it has none."},
                 {"mime.charset", "For `text/` types: UTF-8 or UTF-16 where that shows, and else a Western set."}},
      .example = R"({"Use Filename In Detection": false})",
      .create = construct<IdentifyMimeType>,
      .nifi = {.added_properties = {{"Config Strategy", "Replace", {"Config Body", "Config File"}}}},
  };
}

}  // namespace sluice::standard_module
