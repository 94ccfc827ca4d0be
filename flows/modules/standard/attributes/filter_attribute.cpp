#include <sluice/flows/modules/standard/attributes/name_choice_cache.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto filter_mode = "Filter Mode";
constexpr auto matching_strategy = "Attribute Matching Strategy";
constexpr auto by_list = "Enumerate attributes";
constexpr auto by_pattern = "Use regular expression";
constexpr auto list_property = "Filtered Attributes";
constexpr auto pattern_property = "Filtered Attributes Pattern";

class FilterAttribute final : public Plain {
 public:
  explicit FilterAttribute(Setup& setup)
      : retains_(setup.text(filter_mode) == "Retain"),
        uses_pattern_(setup.text(matching_strategy) == by_pattern),
        success_(setup.relationship("success")) {
    const char* const used = uses_pattern_ ? pattern_property : list_property;
    const char* const unused = uses_pattern_ ? list_property : pattern_property;
    const std::string reason = fmt::format("since {} is {}", matching_strategy, quote(setup.text(matching_strategy)));
    if (!setup.has(used)) setup.refuse(used, "it is required, " + reason);
    if (setup.has(unused)) setup.warn(unused, "it has no effect, " + reason);
    filter_ = setup.expression(used);
    try {
      if (const auto constant = filter_.constant(); constant && uses_pattern_) patterns_.get(*constant);
    } catch (const Error& error) {
      setup.refuse(used, error.what());
    }
  }

  Relationship process(FlowFile& flowfile, Step& /*step*/) const override {
    const Pooled<std::string> buffer;
    const std::string_view filter = filter_.text(flowfile, *buffer);
    const auto choose = [&](std::span<const AttributeKey> names) { return names_to_remove(names, filter); };
    for (const AttributeName& name : removed_.get(flowfile, filter, choose)) flowfile.remove(name);
    return success_;
  }

 private:
  std::vector<AttributeName> names_to_remove(std::span<const AttributeKey> names, std::string_view filter) const {
    const std::optional<Regex> pattern = uses_pattern_ ? std::optional(patterns_.get(filter)) : std::nullopt;
    const NameSet listed = uses_pattern_ ? NameSet() : parse_name_list(filter);
    std::vector<AttributeName> removed;
    for (const AttributeKey& key : names) {
      const bool is_chosen = pattern ? pattern->matches(key.name()) : listed.contains(key.name());
      if (is_chosen != retains_) removed.emplace_back(std::string(key.name()));
    }
    return removed;
  }

  bool retains_;
  bool uses_pattern_;
  Expression filter_;
  RegexCache patterns_;
  NameChoiceCache<std::vector<AttributeName>> removed_;
  Relationship success_;
};

}  // namespace

Spec filter_attribute_spec() {
  return {
      .type = "FilterAttribute",
      .summary = "Keeps only some attributes, or removes some, by a list of names or a regular expression.",
      .details = "`uuid` always stays. `filename` and `path` are filtered like any other attribute.",
      .properties = {{.name = filter_mode,
                      .summary = "Whether the chosen attributes are the ones that stay, or the ones that go.",
                      .type = PropertyType::choice,
                      .default_value = "Retain",
                      .choices = {{"Retain"}, {"Remove"}}},
                     {.name = matching_strategy,
                      .summary = "Which of the next two properties chooses them.",
                      .type = PropertyType::choice,
                      .default_value = by_list,
                      .choices = {{by_list}, {by_pattern}},
                      .dependents = {{list_property, by_list, true}, {pattern_property, by_pattern, true}}},
                     {.name = list_property,
                      .summary = "Names, with commas between them.",
                      .expressions = Expressions::flowfile},
                     {.name = pattern_property,
                      .summary = "A regular expression that must match a whole name.",
                      .expressions = Expressions::flowfile}},
      .relationships = {{"success", "Every flowfile."}},
      .example = R"({"Filtered Attributes": "filename, order.id"})",
      .create = construct<FilterAttribute>,
  };
}

}  // namespace sluice::standard_module
