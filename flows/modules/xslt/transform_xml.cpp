#include <algorithm>
#include <list>
#include <mutex>

#include <sluice/flows/modules/xslt/stylesheet.hpp>
#include <sluice/flows/sdk/failure_route.hpp>
#include <sluice/flows/sdk/lookups.hpp>
#include <sluice/flows/sdk/named_file.hpp>
#include <sluice/flows/sdk/path_property.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::xslt_module {
namespace {

constexpr auto file_name = "XSLT file name";
constexpr auto lookup = "XSLT Lookup";
constexpr auto lookup_key = "XSLT Lookup key";
constexpr auto import_directory = formats::xml::ReadGuard::directory_property;
constexpr auto indent = "Indent";
constexpr auto secure_processing = "Secure processing";
constexpr auto cache_size = "Cache size";
constexpr auto cache_duration = "Cache TTL after last access";

/// The stylesheets that were last used, by their path or key. Thread-safe.
class StylesheetCache {
 public:
  StylesheetCache(std::size_t capacity, Duration lifetime) : capacity_(capacity), lifetime_(lifetime) {}

  template <class Compile>
  std::shared_ptr<const Stylesheet> get(const std::string& name, TimePoint now, Compile compile) const {
    const std::scoped_lock lock(mutex_);
    while (!entries_.empty() && lifetime_ > Duration::zero() && now - entries_.back().used > lifetime_) {
      entries_.pop_back();
    }
    const auto known = std::ranges::find(entries_, name, &Entry::name);
    if (known != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, known);
    } else {
      entries_.push_front({name, compile(), now});
    }
    entries_.front().used = now;
    std::shared_ptr<const Stylesheet> stylesheet = entries_.front().stylesheet;
    if (entries_.size() > capacity_) entries_.pop_back();
    return stylesheet;
  }

 private:
  struct Entry {
    std::string name;
    std::shared_ptr<const Stylesheet> stylesheet;
    TimePoint used;
  };

  std::size_t capacity_;
  Duration lifetime_;
  mutable std::mutex mutex_;
  mutable std::list<Entry> entries_;
};

bool is_markup(std::string_view text) { return trim(text).starts_with('<'); }

class TransformXml final : public Plain {
 public:
  explicit TransformXml(Setup& setup)
      : lookup_(setup.service<records::LookupService>(lookup)),
        name_(setup.expression(setup.has(lookup) ? lookup_key : file_name)),
        is_inline_(!setup.has(lookup) && name_.constant() && is_markup(*name_.constant())),
        directory_(setup.text(import_directory)),
        indents_(setup.boolean(indent)),
        cache_(static_cast<std::size_t>(setup.integer(cache_size)), setup.duration(cache_duration)),
        success_(setup.relationship("success")) {
    if (setup.has(file_name) == setup.has(lookup)) {
      setup.refuse(file_name, fmt::format("set either this or {}", lookup));
    } else if (setup.has(lookup) && !setup.has(lookup_key)) {
      setup.refuse(lookup_key, fmt::format("it is required with {}", lookup));
    } else if (!setup.has(lookup) && setup.has(lookup_key)) {
      setup.warn(lookup_key, fmt::format("it has no effect without {}", lookup));
    }
    if (!setup.boolean(secure_processing)) {
      setup.refuse(secure_processing,
                   fmt::format("it cannot be turned off; to read other files, set {}", import_directory));
    }
    try {
      if (!is_inline_ && setup.has(file_name) && name_.constant()) named_path(*name_.constant());
      if (is_inline_ && directory_.empty()) Stylesheet(from_text(name_.text({})), indents_, nullptr);
    } catch (const Error& error) {
      setup.refuse(file_name, error.what());
    }
    for (const std::string& name : setup.dynamic_names()) parameters_.emplace_back(name, setup.expression(name));
  }

  OutsideAccess outside_access() const override {
    return lookup_ && lookup_->blocks() ? OutsideAccess::reads : OutsideAccess::none;
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    return route_errors_to_failure(step, [&] {
      const auto read = [&](const std::string& path) { return read_named_file(step.environment().files(), path); };
      const std::string name = is_inline_ ? "" : name_.text(flowfile);
      const std::shared_ptr<const Stylesheet> stylesheet = cache_.get(name, step.environment().now(), [&] {
        return std::make_shared<const Stylesheet>(find_source(name, flowfile, step), indents_, read);
      });
      std::vector<Stylesheet::Parameter> parameters;
      parameters.reserve(parameters_.size());
      for (const auto& [key, value] : parameters_) parameters.emplace_back(key, value.text(flowfile));

      formats::xml::XmlDocument::check_size(flowfile.size());
      auto document = formats::xml::XmlDocument::parse(step.read(flowfile), true);
      flowfile.set_content(
          step.store(stylesheet->apply(std::move(document), flowfile.size(), parameters, read, step.stop_token())));
      return success_;
    });
  }

 private:
  /// The relative references of a stylesheet that is no file start from the import directory.
  formats::xml::XmlSource from_text(std::string_view text) const {
    return {directory_ + "/(stylesheet)", std::string(trim(text)), directory_};
  }

  formats::xml::XmlSource find_source(const std::string& name, const FlowFile& flowfile, Step& step) const {
    if (is_inline_) return from_text(name_.text({}));
    if (lookup_) {
      records::Arena arena;
      const std::shared_ptr<const records::LookupTable> table = lookup_->open(flowfile, step);
      const std::optional<records::Value> found = table->find(name, arena);
      if (!found || !found->has_text()) throw Error("{} has no stylesheet for the key {}", lookup, quote(name));
      return from_text(found->text());
    }
    const std::string path = named_path(name);
    if (has_dot_dot_from_attribute(name_, path)) throw Error("an attribute has put .. into {}", file_name);
    return {path, read_named_file(step.environment().files(), path), directory_};
  }

  std::shared_ptr<records::LookupService> lookup_;
  Expression name_;  ///< gives the key, the path or, if `is_inline_`, the stylesheet
  bool is_inline_;
  std::string directory_;
  bool indents_;
  StylesheetCache cache_;
  std::vector<std::pair<std::string, Expression>> parameters_;
  Relationship success_;
};

}  // namespace

Spec transform_xml_spec() {
  return {
      .type = "TransformXml",
      .summary = "Replaces XML content by the result of an XSLT stylesheet.",
      .details =
          "The language is XSLT 1.0 with EXSLT, but for its modules `dynamic` and `crypto`. A stylesheet whose "
          "`version` is 2.0 or 3.0 is refused. It can write no "
          "file and fetch no address.\n\n"
          "The document and the result are held in memory. The document may take 128 MB and nest 1,000 deep, and it "
          "fails if it uses an entity besides XML's own five. The result, as a tree with the stylesheet's variables "
          "and again as text, may take 256 MB plus 40 times the document's size. Templates may nest 3,000 deep. Past a "
          "limit, the flowfile fails.",
      .properties =
          {{.name = file_name,
            .summary = "The path of the stylesheet, or the stylesheet itself if it has no `${...}`.",
            .expressions = Expressions::flowfile},
           {.name = lookup,
            .summary = "A service whose values are stylesheets, in place of a file.",
            .type = PropertyType::service,
            .service = records::LookupService::kind},
           {.name = lookup_key, .summary = "The stylesheet's key there.", .expressions = Expressions::flowfile},
           {.name = import_directory,
            .summary = "`xsl:include`, `xsl:import` and `document()` may read the files below this directory. If "
                       "unset, they may read no other file.",
            .expressions = Expressions::environment},
           {.name = indent,
            .summary = "Whether XML and HTML are indented, whatever `xsl:output` says.",
            .type = PropertyType::boolean,
            .default_value = "true"},
           {.name = secure_processing,
            .summary = "`false` is refused, since the limits on reading and writing always hold.",
            .type = PropertyType::boolean,
            .default_value = "true"},
           {.name = cache_size,
            .summary = "How many compiled stylesheets to keep. With 0, each flowfile reads its stylesheet anew.",
            .type = PropertyType::integer,
            .default_value = "10",
            .minimum = 0},
           {.name = cache_duration,
            .summary = "A stylesheet that has been unused for this long is read anew. 0 is no limit.",
            .type = PropertyType::duration,
            .default_value = "60 secs"}},
      .dynamic_properties = PropertySpec{.name = "parameter name",
                                         .summary = "The value of that `xsl:param`, as a string.",
                                         .expressions = Expressions::flowfile,
                                         .may_be_empty = true},
      .relationships = {{"success", "Flowfiles with the result as their content."},
                        {"failure", "Flowfiles that are not XML, or whose stylesheet is missing, wrong or fails."}},
      .example = R"({"XSLT file name": "invoice.xsl", "currency": "${currency}"})",
      .create = construct<TransformXml>,
      .nifi = {.old_keys = {{"xslt-controller", lookup},
                            {"xslt-controller-key", lookup_key},
                            {"indent-output", indent},
                            {"secure-processing", secure_processing},
                            {"cache-size", cache_size},
                            {"cache-ttl-after-last-access", cache_duration}},
               .new_keys = {{"XSLT File Name", file_name},
                            {"XSLT Document", file_name},
                            {"XSLT Lookup Key", lookup_key},
                            {"Secure Processing", secure_processing},
                            {"Cache Size", cache_size},
                            {"Cache Duration", cache_duration}}},
  };
}

}  // namespace sluice::xslt_module
