#include <algorithm>
#include <limits>
#include <ranges>

#include <sluice/flows/modules/standard/cache/cache_client.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto into_attribute = "Put Cache Value In Attribute";
constexpr auto max_length = "Max Length To Put In Attribute";
constexpr auto character_set = "Character Set";

std::vector<std::string_view> keys_in(std::string_view identifier) {
  std::vector<std::string_view> keys;
  for (const auto part : std::views::split(identifier, ',')) {
    if (!part.empty()) keys.push_back(trim({part.begin(), part.end()}));
  }
  return keys;
}

/// Lengths are Java's, in which a character of four bytes counts twice.
std::string_view first_characters(std::string_view utf8, std::int64_t count) {
  for (std::size_t index = 0; index < utf8.size(); ++index) {
    const auto byte = static_cast<unsigned char>(utf8[index]);
    if ((byte & 0xC0U) != 0x80U) count -= byte >= 0xF0U ? 2 : 1;
    if (count < 0) return utf8.substr(0, index);
  }
  return utf8;
}

class FetchDistributedMapCache final : public CacheClient {
 public:
  explicit FetchDistributedMapCache(Setup& setup)
      : CacheClient(setup),
        max_length_(setup.has(max_length) ? setup.integer(max_length) : std::numeric_limits<std::int64_t>::max()),
        charset_(setup.text(character_set)),
        success_(setup.relationship("success")),
        not_found_(setup.relationship("not-found")) {
    if (setup.has(into_attribute)) attribute_ = setup.expression(into_attribute);
    if (!attribute_ && keys_in(setup.expression(identifier_property).constant().value_or("")).size() > 1) {
      setup.refuse(identifier_property, fmt::format("several keys need {}", into_attribute));
    }
    try {
      decode_text("", charset_);
    } catch (const Error& error) {
      setup.refuse(character_set, error.what());
    }
  }

 private:
  Relationship use_cache(const std::string& identifier, FlowFile& flowfile, Step& step) const override {
    const std::vector<std::string_view> keys = keys_in(identifier);
    if (std::ranges::any_of(keys, &std::string_view::empty)) {
      return step.fail(fmt::format("one of the keys {} is empty", quote(identifier)));
    }
    if (attribute_) {
      const std::string name = attribute_->text(flowfile);
      if (keys.size() <= 1) return copy(look_up(identifier, step), flowfile, name) ? success_ : not_found_;
      bool has_all = true;
      for (const std::string_view key : keys) {
        has_all = copy(look_up(key, step), flowfile, fmt::format("{}.{}", name, key)) && has_all;
      }
      return has_all ? success_ : not_found_;
    }

    if (keys.size() > 1) {
      return step.fail(fmt::format("{} are several keys, which need {}", quote(identifier), into_attribute));
    }
    const CacheEntry entry = look_up(identifier, step);
    if (!entry.exists()) return not_found_;
    flowfile.set_content(step.store(entry.value()));
    return success_;
  }

  bool copy(const CacheEntry& entry, FlowFile& flowfile, const std::string& name) const {
    if (entry.exists()) flowfile.set(name, first_characters(decode_text(entry.value(), charset_), max_length_));
    return entry.exists();
  }

  std::optional<Expression> attribute_;
  std::int64_t max_length_;
  std::string charset_;
  Relationship success_;
  Relationship not_found_;
};

}  // namespace

Spec fetch_distributed_map_cache_spec() {
  return {
      .type = "FetchDistributedMapCache",
      .summary = "Puts a value from the flow's cache into a flowfile's content or an attribute.",
      .properties = {{.name = CacheClient::identifier_property,
                      .summary = "The key to look up, or several with commas between them.",
                      .default_value = "${hash.value}",
                      .expressions = Expressions::flowfile},
                     CacheClient::space_property(),
                     {.name = into_attribute,
                      .summary = "The attribute that gets the value in place of the content. With several keys, each "
                                 "value goes to this name, a dot and its key.",
                      .expressions = Expressions::flowfile},
                     {.name = max_length,
                      .summary = "A longer value is cut to this many characters. Unset, nothing is cut.",
                      .type = PropertyType::integer,
                      .minimum = 1},
                     {character_set, "The character set of the value, when it goes to an attribute.",
                      PropertyType::text, "UTF-8"}},
      .relationships = {{"success", "Every key was found."},
                        {.name = "not-found", .summary = "At least one key was not found.", .may_poll = true},
                        {"failure", "A key is empty, or there are several and no attribute to take them."}},
      .example = R"({"Cache Entry Identifier": "${customer.id}", "Put Cache Value In Attribute": "customer"})",
      .create = construct<FetchDistributedMapCache>,
      .nifi = {.default_limits = {{"Max Length To Put In Attribute", "256", "Put Cache Value In Attribute"}}},
  };
}

}  // namespace sluice::standard_module
