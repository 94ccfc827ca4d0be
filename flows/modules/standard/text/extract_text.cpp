#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>

#include <sluice/flows/modules/standard/text/text_stream.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/step.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto buffer_size = "Maximum Buffer Size";
constexpr auto group_length = "Maximum Capture Group Length";
constexpr auto group_zero = "Include Capture Group 0";
constexpr auto repeating = "Enable repeating capture group";
constexpr auto named_groups = "Enable named group support";

constexpr std::size_t max_attributes = 20'000;

struct FlagProperty {
  const char* name;
  bool RegexFlags::* flag;
  const char* summary;
};

constexpr auto flag_properties = std::to_array<FlagProperty>({
    {"Enable Canonical Equivalence", &RegexFlags::canonical_equivalence,
     "An accented letter in the pattern also matches a letter and a combining accent."},
    {"Enable Case-insensitive Matching", &RegexFlags::ignores_case, "As `(?i)`: ASCII letters match in either case."},
    {"Permit Whitespace and Comments in Pattern", &RegexFlags::comments,
     "As `(?x)`: the pattern may have white space and `#` comments."},
    {"Enable DOTALL Mode", &RegexFlags::dot_matches_all, "As `(?s)`: `.` matches line ends too."},
    {"Enable Literal Parsing of the Pattern", &RegexFlags::literal, "The pattern is plain text."},
    {"Enable Multiline Mode", &RegexFlags::multiline, "As `(?m)`: `^` and `$` match at each line."},
    {"Enable Unicode-aware Case Folding", &RegexFlags::unicode_case,
     "As `(?u)`: where case is ignored, it is in every script."},
    {"Enable Unicode Predefined Character Classes", &RegexFlags::unicode_classes,
     "As `(?U)`: `\\w`, `\\d` and the like cover every script."},
    {"Enable Unix Lines Mode", &RegexFlags::unix_lines, "As `(?d)`: only LF ends a line."},
});

class ExtractText final : public Plain {
 public:
  explicit ExtractText(Setup& setup)
      : charset_(read_charset(setup)),
        limit_(setup.has(buffer_size) ? std::optional(setup.size(buffer_size)) : std::nullopt),
        max_length_(setup.has(group_length) ? static_cast<std::size_t>(setup.integer(group_length)) : SIZE_MAX),
        takes_whole_match_(setup.boolean(group_zero)),
        repeats_(setup.boolean(repeating)),
        by_name_(setup.boolean(named_groups)),
        matched_(setup.relationship("matched")),
        unmatched_(setup.relationship("unmatched")) {
    RegexFlags flags;
    for (const FlagProperty& property : flag_properties) flags.*property.flag = setup.boolean(property.name);
    for (const std::string& name : setup.dynamic_names()) {
      try {
        add_search(name, Regex(setup.text(name), flags));
      } catch (const Error& error) {
        setup.refuse(name, error.what());
      }
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const Pooled<std::string> buffer;
    const codecs::ValidText valid = read_for_search(flowfile, charset_, limit_, buffer_size, step, *buffer);
    Results results{flowfile, repeats_ || name_count_ > max_attributes};
    for (const Search& search : searches_) {
      Matcher matcher(search.regex, codecs::without_bom(valid.text), valid.form);
      for (std::size_t earlier = 0; (earlier == 0 || repeats_) && matcher.find(); ++earlier) {
        take_match(search, matcher, earlier, results);
      }
    }
    return results.is_any_set ? matched_ : unmatched_;
  }

 private:
  struct Search {
    AttributeKey name;
    Regex regex;
    std::size_t group_count;
    std::vector<AttributeKey> first_names;  ///< what name_of() gives for the first few numbers
  };

  struct Results {
    void set(const AttributeKey& name, std::string_view value) {
      is_any_set = true;
      if (may_be_many && !flowfile.get(name) && ++count > max_attributes)
        throw Error("it would set more than {} attributes: split the content first", max_attributes);
      flowfile.set(name, value);
    }

    FlowFile& flowfile;
    bool may_be_many;
    std::size_t count = 0;
    bool is_any_set = false;
  };

  void add_search(const std::string& name, const Regex& regex) {
    constexpr std::size_t repeated_names = 256;
    check_groups(regex.groups());
    const std::size_t count = regex.groups().size();
    Search& search = searches_.emplace_back(Search{names_.emplace_back(name), regex, count});
    const std::size_t last = repeats_ && count > 0 ? count + repeated_names : count;
    for (std::size_t number = 0; number <= last; ++number)
      search.first_names.emplace_back(names_.emplace_back(name_of(search, number)));
    name_count_ += count + 2;
  }

  /// The groups of all matches are numbered on from 1.
  std::string name_of(const Search& search, std::size_t number) const {
    if (!by_name_ || number == 0) return fmt::format("{}.{}", search.name.name(), number);
    const std::size_t earlier = (number - 1) / search.group_count;
    const std::string& group = search.regex.groups()[(number - 1) % search.group_count];
    return fmt::format("{}.{}{}", search.name.name(), group, earlier == 0 ? "" : fmt::format(".{}", earlier));
  }

  void check_groups(const std::vector<std::string>& groups) const {
    if (groups.empty() && !takes_whole_match_)
      throw Error("it needs a group in parentheses, since {} is false", group_zero);
    if (by_name_ && std::ranges::any_of(groups, &std::string::empty)) {
      throw Error("with named groups, each group needs a name: write (?<name>...), or (?:...) to capture nothing");
    }
  }

  void take(const AttributeKey& name, std::string_view group, Results& results) const {
    if (group.size() > max_length_) return take_start(name, group, results);
    if (!group.empty()) results.set(name, group);
  }

  // Out of line, so that take() needs no room for a Scratch.
  [[gnu::noinline]] void take_start(const AttributeKey& name, std::string_view group, Results& results) const {
    expression::Scratch scratch;
    results.set(name, expression::utf16_slice(group, 0, max_length_, scratch).text());
  }

  void take_match(const Search& search, const Matcher& match, std::size_t earlier, Results& results) const {
    const std::size_t before = earlier * search.group_count;
    for (std::size_t i = before == 0 && takes_whole_match_ && !by_name_ ? 0 : 1; i <= search.group_count; ++i) {
      const std::string_view group = match.group(i).value_or("");
      if (before + i < search.first_names.size()) {
        take(search.first_names[before + i], group, results);
      } else {
        take(name_of(search, before + i), group, results);
      }
    }
    if (earlier > 0) return;
    if (by_name_ && takes_whole_match_) results.set(search.name, match.group(0).value_or(""));
    if (!by_name_ && search.group_count > 0) take(search.name, match.group(1).value_or(""), results);
  }

  codecs::ContentCharset charset_;
  std::optional<ByteSize> limit_;
  std::size_t max_length_;
  bool takes_whole_match_;
  bool repeats_;
  bool by_name_;
  std::deque<std::string> names_;  ///< the texts of the searches' keys
  std::vector<Search> searches_;
  std::size_t name_count_ = 0;  ///< the most that the first matches set
  Relationship matched_;
  Relationship unmatched_;
};

}  // namespace

Spec extract_text_spec() {
  Spec spec{
      .type = "ExtractText",
      .summary = "Copies what regular expressions find in the content into attributes.",
      .details =
          "For a property `id`, the first group goes to `id` and each group to `id.0`, `id.1` and so on, with later "
          "matches numbered on from there. With named groups, the whole match goes to `id`, and each group to "
          "`id.name`, then `id.name.1` and so on. An empty group sets nothing. A flowfile that would get more than "
          "20,000 attributes, or 64 MB of them, becomes a dead letter.",
      .properties = {character_set_spec(),
                     {.name = buffer_size,
                      .summary = "If set, only this much of the start of the content is searched. Otherwise all of it "
                                 "is, and more than 256 MB makes a dead letter.",
                      .type = PropertyType::size},
                     {.name = group_length,
                      .summary = "If set, longer groups are cut to this many characters.",
                      .type = PropertyType::integer,
                      .minimum = 1}},
      .dynamic_properties = PropertySpec{.name = "attribute name", .summary = "A regular expression."},
      .relationships = {{"matched", "Flowfiles that got an attribute."}, {"unmatched", "Flowfiles that got none."}},
      .example = R"json({"order.id": "order #(\\d+)"})json",
      .create = construct<ExtractText>,
      .nifi = {.old_keys = {{"extract-text-enable-named-groups", "Enable named group support"},
                            {"extract-text-enable-repeating-capture-group", "Enable repeating capture group"}},
               .new_keys = {{"Enable Named Groups", "Enable named group support"},
                            {"Enable Repeating Capture Group", "Enable repeating capture group"}},
               .default_limits = {{"Maximum Buffer Size", "1 MB"}, {"Maximum Capture Group Length", "1024"}},
               .predecessors = {{.type = "EvaluateRegularExpression", .defaults = {{group_zero, "false"}}}}},
  };
  const auto add_switch = [&](const char* name, const char* summary, const char* value) {
    spec.properties.push_back(
        {.name = name, .summary = summary, .type = PropertyType::boolean, .default_value = value});
  };
  for (const FlagProperty& property : flag_properties) add_switch(property.name, property.summary, "false");
  add_switch(group_zero, "Whether the whole match is kept too.", "true");
  add_switch(repeating, "Whether every match is kept, and not just the first.", "false");
  add_switch(named_groups, "Whether attributes are named after the pattern's named groups.", "false");
  return spec;
}

}  // namespace sluice::standard_module
