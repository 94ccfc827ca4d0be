#include <sluice/flows/modules/standard/cache/cache_client.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto age_off = "Age Off Duration";
constexpr AttributeKey original_key{"original.flowfile.description"};

class DetectDuplicate final : public CacheClient {
 public:
  explicit DetectDuplicate(Setup& setup)
      : CacheClient(setup),
        description_(setup.expression("FlowFile Description")),
        remembers_(setup.boolean("Cache The Entry Identifier")),
        duplicate_(setup.relationship("duplicate")),
        first_(setup.relationship("non-duplicate")) {
    if (setup.has(age_off)) max_age_ = setup.duration(age_off);
  }

 private:
  Relationship use_cache(const std::string& identifier, FlowFile& flowfile, Step& step) const override {
    CacheEntry entry = look_up(identifier, step);
    if (entry.exists() && (!max_age_ || entry.age() < *max_age_)) {
      flowfile.set(original_key, entry.value());
      return duplicate_;
    }
    if (remembers_) {
      entry.write(description_.text(flowfile), max_age_ ? step.environment().now() + *max_age_ : TimePoint::max());
    } else {
      entry.erase();
    }
    return first_;
  }

  Expression description_;
  bool remembers_;
  std::optional<Duration> max_age_;
  Relationship duplicate_;
  Relationship first_;
};

}  // namespace

Spec detect_duplicate_spec() {
  return {
      .type = "DetectDuplicate",
      .summary = "Tells whether a flowfile with the same identifier has come before.",
      .details =
          "The identifiers are kept in the flow's cache, which PutDistributedMapCache fills too. An entry and its "
          "flowfile's move are one commit, so no crash makes a flowfile its own duplicate. Entries that have aged off "
          "are erased as new ones come; the others are never evicted.",
      .properties = {{.name = CacheClient::identifier_property,
                      .summary = "What makes two flowfiles the same, such as `${content_SHA-256}`.",
                      .default_value = "${hash.value}",
                      .expressions = Expressions::flowfile},
                     {.name = "FlowFile Description",
                      .summary = "Stored with the identifier, to tell duplicates which flowfile came first.",
                      .expressions = Expressions::flowfile,
                      .may_be_empty = true},
                     {age_off, "How long after the first flowfile an identifier is forgotten. By default, never.",
                      PropertyType::duration},
                     CacheClient::space_property(),
                     {"Cache The Entry Identifier",
                      "Whether to store a new identifier. If not, it only looks, and another processor can store the "
                      "identifier once the work has succeeded.",
                      PropertyType::boolean, "true"}},
      .relationships = {{"non-duplicate", "The identifier is new."},
                        {"duplicate", "The identifier is already in the cache."},
                        {"failure", "The identifier is empty."}},
      .writes = {{std::string(original_key.name()), "On a duplicate, what is stored with the identifier."}},
      .example = R"({"Cache Entry Identifier": "${order.id}", "Age Off Duration": "1 day"})",
      .create = construct<DetectDuplicate>,
  };
}

}  // namespace sluice::standard_module
