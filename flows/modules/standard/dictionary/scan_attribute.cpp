#include <sluice/flows/modules/standard/attributes/name_choice_cache.hpp>
#include <sluice/flows/modules/standard/dictionary/dictionary_file.hpp>
#include <sluice/flows/sdk/lookups.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/watched_file.hpp>

namespace sluice::standard_module {
namespace {

using Terms = records::MemoryLookupTable;

constexpr auto dictionary_file = "Dictionary File";
constexpr auto attribute_pattern = "Attribute Pattern";
constexpr auto match_criteria = "Match Criteria";
constexpr auto filter_pattern = "Dictionary Filter Pattern";
constexpr auto all_must_match = "All Must Match";

class ScanAttribute final : public Plain {
 public:
  explicit ScanAttribute(Setup& setup)
      : dictionary_(dictionary_file, setup.text(dictionary_file), [this](const Content& file) { return read(file); }),
        names_(setup.regex(attribute_pattern)),
        needs_all_(setup.text(match_criteria) == all_must_match),
        matched_(setup.relationship("matched")),
        unmatched_(setup.relationship("unmatched")) {
    if (setup.has(filter_pattern)) filter_ = setup.regex(filter_pattern);
    if (filter_ && filter_->groups().size() > 1)
      setup.refuse(filter_pattern, "it may have one group at most; write (?:...) to capture nothing");
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const std::shared_ptr<const Terms> terms = dictionary_.get(step.environment());
    const auto choose = [&](std::span<const AttributeKey> names) {
      std::vector<AttributeName> chosen;
      for (const AttributeKey& name : names) {
        if (names_.matches(name.name())) chosen.emplace_back(std::string(name.name()));
      }
      return chosen;
    };
    records::Arena unused;
    AttributeValue::Buffer buffer;
    for (const AttributeName& name : scanned_.get(flowfile, {}, choose)) {
      const bool is_term = terms->find(flowfile.get(name).text(buffer), unused).has_value();
      if (is_term != needs_all_) return is_term ? matched_ : unmatched_;
    }
    return needs_all_ ? matched_ : unmatched_;
  }

 private:
  std::shared_ptr<const Terms> read(const Content& file) const {
    auto terms = std::make_shared<Terms>();
    for_each_line(file, [&](std::string_view line) {
      std::optional<std::string_view> term = line;
      if (filter_) {
        Matcher matcher(*filter_, line);
        term = matcher.matches() ? matcher.group(filter_->groups().size()) : std::nullopt;
      }
      if (term) terms->put(*term, {});
    });
    return terms;
  }

  WatchedFile<Terms> dictionary_;
  Regex names_;
  std::optional<Regex> filter_;
  bool needs_all_;
  NameChoiceCache<std::vector<AttributeName>> scanned_;
  Relationship matched_;
  Relationship unmatched_;
};

}  // namespace

Spec scan_attribute_spec() {
  return {
      .type = "ScanAttribute",
      .summary = "Routes by whether the values of attributes are terms of a dictionary file.",
      .details =
          fmt::format("Each line of the dictionary is a term, which must equal a whole value, in the same letter "
                      "case. The dictionary may have 64 MB. {}",
                      dictionary_file_details),
      .properties = {{.name = dictionary_file,
                      .summary = "The file's path.",
                      .required = true,
                      .expressions = Expressions::environment},
                     {attribute_pattern, "The attributes whose whole name matches are scanned.", PropertyType::regex,
                      ".*"},
                     {.name = match_criteria,
                      .summary = "Whether one scanned attribute must be a term, or all. With no scanned attribute, "
                                 "`All Must Match` is met.",
                      .type = PropertyType::choice,
                      .default_value = "At Least 1 Must Match",
                      .choices = {{"At Least 1 Must Match"}, {all_must_match}}},
                     {filter_pattern,
                      "Only the lines that match as a whole count. If it has a group, the term is what that captures.",
                      PropertyType::regex}},
      .relationships = {{"matched", "The attributes meet `Match Criteria`."}, {"unmatched", "They do not."}},
      .example = R"({"Dictionary File": "blocked-hosts.txt", "Attribute Pattern": "client\\.host"})",
      .create = construct<ScanAttribute>,
  };
}

}  // namespace sluice::standard_module
