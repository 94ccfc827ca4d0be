#include <sluice/flows/sdk/cache_reader.hpp>
#include <sluice/flows/sdk/record_values.hpp>
#include <sluice/flows/sdk/records/cache_lookup_service.hpp>
#include <sluice/flows/sdk/records/format_properties.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

using records::Value;

constexpr auto lookup_service = "Lookup Service";
constexpr auto include_empty = "Include Empty Values";

class LookupAttribute final : public Plain, public CacheReader {
 public:
  explicit LookupAttribute(Setup& setup)
      : service_(setup.service<records::LookupService>(lookup_service)),
        cache_(dynamic_cast<const records::CacheLookupService*>(service_.get())),
        includes_empty_(setup.boolean(include_empty)),
        matched_(setup.relationship("matched")),
        unmatched_(setup.relationship("unmatched")) {
    for (const std::string& name : setup.dynamic_names())
      lookups_.push_back({AttributeName(name), setup.expression(name)});
    if (lookups_.empty()) throw Error("it has nothing to look up: add a property with an attribute's name and a key");
  }

  OutsideAccess outside_access() const override {
    return service_->blocks() ? OutsideAccess::reads : OutsideAccess::none;
  }
  bool reads_cache() const override { return cache_ != nullptr; }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    // Nothing is set until all is found, so that keys read the attributes as they came, and a failure changes none.
    const Pooled<std::vector<std::optional<std::string_view>>> values;
    thread_local records::Arena arena;
    arena.clear();
    std::shared_ptr<const records::LookupTable> table;
    try {
      if (cache_ == nullptr) table = service_->open(flowfile, step);
      for (const Lookup& lookup : lookups_) {
        const Pooled<std::string> buffer;
        const std::string_view key = lookup.key.text(flowfile, *buffer);
        const std::optional<Value> found = table ? table->find(key, arena) : cache_->find(key, step, arena);
        values->push_back(found ? text_of(*found, arena) : std::nullopt);
      }
    } catch (const Error& error) {
      return step.fail(error.what());
    }

    bool is_any_set = false;
    for (std::size_t index = 0; index < lookups_.size(); ++index) {
      const std::optional<std::string_view> value = (*values)[index];
      const bool is_empty = !value || trim(*value).empty();
      if (is_empty && !includes_empty_) continue;
      const std::string_view placeholder = value ? "" : "null";
      flowfile.set(lookups_[index].attribute, is_empty ? placeholder : *value);
      is_any_set = true;
    }
    return is_any_set ? matched_ : unmatched_;
  }

 private:
  struct Lookup {
    AttributeName attribute;
    Expression key;
  };

  std::optional<std::string_view> text_of(Value value, records::Arena& arena) const {
    if (value.members().size() == 1) value = value.members().front().value;
    if (value.is_container())
      throw Error("the service gives several values for a key, and an attribute takes one: use LookupRecord");
    if (value.is_null()) return std::nullopt;
    return arena.keep(records::to_text(value, formats_, *Pooled<std::string>()));
  }

  std::shared_ptr<records::LookupService> service_;
  const records::CacheLookupService* cache_;  ///< the service, if it is of that kind
  std::vector<Lookup> lookups_;
  records::ValueFormats formats_;
  bool includes_empty_;
  Relationship matched_;
  Relationship unmatched_;
};

}  // namespace

Spec lookup_attribute_spec() {
  return {
      .type = "LookupAttribute",
      .summary = "Sets attributes to the values that a lookup service has for their keys.",
      .details =
          "The service must give text, or a record with one field. While its file or server is unavailable, "
          "flowfiles wait in their queue.",
      .properties = {records::lookup_service_property(lookup_service),
                     {include_empty,
                      "Whether a missing key sets its attribute to the text `null`, and a blank value sets it to the "
                      "empty text. Every flowfile is then `matched`.",
                      PropertyType::boolean, "true"}},
      .dynamic_properties =
          PropertySpec{
              .name = "attribute name", .summary = "The key to look up.", .expressions = Expressions::flowfile},
      .relationships = {{"matched", "At least one attribute was set."},
                        {"unmatched", "None was."},
                        {"failure", "The unchanged flowfile, if a lookup was refused."}},
      .example = R"({"Lookup Service": "countries", "country.name": "${country.code}", "Include Empty Values": false})",
      .create = construct<LookupAttribute>,
      .nifi = {.old_keys = {{"lookup-service", lookup_service}, {"include-empty-values", include_empty}}},
  };
}

}  // namespace sluice::standard_module
