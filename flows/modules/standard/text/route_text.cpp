#include <algorithm>

#include <sluice/flows/modules/standard/text/line_groups.hpp>
#include <sluice/flows/modules/standard/text/text_stream.hpp>
#include <sluice/flows/sdk/charsets.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto routing = "Routing Strategy";
constexpr auto matching = "Matching Strategy";
constexpr auto trimming = "Ignore Leading/Trailing Whitespace";
constexpr auto ignore_case = "Ignore Case";
constexpr auto grouping = "Grouping Regular Expression";
constexpr auto by_name = "Route to each matching Property Name";
constexpr auto if_all = "Route to 'matched' if line matches all conditions";
constexpr auto if_any = "Route to 'matched' if lines matches any condition";

constexpr AttributeKey route_key{"RouteText.Route"};
constexpr AttributeKey group_key{"RouteText.Group"};

enum class Test : std::uint8_t { expression, starts_with, ends_with, contains, equals, matches, is_found };

/// In the order of Test.
constexpr auto test_names =
    std::to_array<std::string_view>({"Satisfies Expression", "Starts With", "Ends With", "Contains", "Equals",
                                     "Matches Regular Expression", "Contains Regular Expression"});

std::string_view lowered(std::string_view text, std::string& buffer) {
  expression::Scratch scratch;
  return buffer.assign(expression::lower_case(text, scratch).text());
}

class RouteText final : public Plain {
 public:
  explicit RouteText(Setup& setup)
      : charset_(read_charset(setup)),
        test_(static_cast<Test>(std::ranges::find(test_names, setup.text(matching)) - test_names.begin())),
        has_own_routes_(setup.text(routing) == by_name),
        needs_all_(setup.text(routing) == if_all),
        trims_(setup.boolean(trimming)),
        flags_{.ignores_case = setup.boolean(ignore_case)},
        original_(setup.relationship("original")) {
    for (const std::string& name : setup.dynamic_names()) {
      add_condition(setup, name);
      if (has_own_routes_) routes_.push_back({name, setup.relationship(name)});
    }
    if (conditions_.empty())
      setup.refuse("", "it needs a property of your own naming, with what to match lines against");
    if (!has_own_routes_) routes_.push_back({"matched", setup.relationship("matched")});
    routes_.push_back({"unmatched", setup.relationship("unmatched")});
    if (setup.has(grouping) && grouping_.emplace(setup.regex(grouping)).groups().empty()) {
      setup.refuse(grouping, "it needs a group in parentheses");
    }
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    LineGroups groups(charset_, routes_.size(), step);
    sort_lines(flowfile, groups, step);
    for (const LineGroups::Group& group : groups.finish()) {
      FlowFile part = step.clone(flowfile);
      part.set_content(group.content);
      part.set(route_key, routes_[group.route].name);
      part.set(group_key, group.label);
      step.send(part, routes_[group.route].relationship);
    }
    flowfile.set(route_key, "original");
    return original_;
  }

 private:
  struct Route {
    std::string name;
    Relationship relationship;
  };

  /// A condition as it stands for one flowfile.
  struct Probe {
    std::size_t condition = 0;
    std::string text;
    std::optional<Regex> regex;
  };

  bool lowers() const { return flags_.ignores_case && test_ >= Test::starts_with && test_ <= Test::contains; }

  void add_condition(Setup& setup, const std::string& name) {
    const Expression& condition = conditions_.emplace_back(setup.expression(name));
    try {
      if (test_ == Test::expression && !condition.is_condition()) {
        throw Error("{} is not a condition: write one such as ${{line:contains('x')}}", quote(condition.source()));
      }
      if (test_ == Test::expression || condition.constant())
        fixed_probes_.push_back(probe_for(conditions_.size() - 1, {}));
    } catch (const Error& error) {
      setup.refuse(name, error.what());
    }
  }

  Probe probe_for(std::size_t condition, const Scope& scope) const {
    if (test_ == Test::expression) return {condition};
    std::string text = conditions_[condition].text(scope);
    if (test_ >= Test::matches) return {.regex = patterns_.get(text, flags_)};
    if (lowers()) lowered(text, text);
    return {.text = std::move(text)};
  }

  bool holds(const Probe& probe, std::string_view line, const Scope& scope) const {
    switch (test_) {
      case Test::expression:
        return conditions_[probe.condition].test(scope);
      case Test::starts_with:
        return line.starts_with(probe.text);
      case Test::ends_with:
        return line.ends_with(probe.text);
      case Test::contains:
        return find_bytes(line, probe.text) != std::string_view::npos;
      case Test::equals:
        return flags_.ignores_case ? expression::unicode_equals_ignoring_case(line, probe.text) : line == probe.text;
      case Test::matches:
        return probe.regex->matches(line);
      case Test::is_found:
        break;
    }
    return probe.regex->is_found_in(line);
  }

  /// The label is for people, and the key also tells `a, b` in one group from `a` and `b` in two.
  void name_group(Matcher& matcher, std::string& key, std::string& label) const {
    key.clear();
    label.clear();
    const std::size_t count = matcher.matches() ? grouping_->groups().size() : 0;
    for (std::size_t i = 1; i <= count; ++i) {
      const std::string_view value = matcher.group(i).value_or("");
      label.append(i > 1 ? ", " : "").append(value);
      key.append(value).append(matcher.group(i) ? "\n" : "\r");
    }
  }

  void sort_lines(const FlowFile& flowfile, LineGroups& groups, Step& step) const {
    const Pooled<std::vector<Probe>> own_probes;
    const bool are_fixed = fixed_probes_.size() == conditions_.size();
    for (std::size_t i = 0; !are_fixed && i < conditions_.size(); ++i) own_probes->push_back(probe_for(i, flowfile));
    const std::vector<Probe>& probes = are_fixed ? fixed_probes_ : *own_probes;
    std::optional<Matcher> grouper;
    if (grouping_) grouper.emplace(*grouping_);
    std::array<Variable, 2> variables{{{"line"}, {"lineNo"}}};
    Scope scope(flowfile);
    scope.variables = variables;
    std::string key;
    std::string label;
    const Pooled<std::string> spare;

    TextLines lines(flowfile, charset_, step, mebibytes(64), "check that the content is text");
    for (std::uint64_t number = 1; const auto line = lines.next(); ++number) {
      // As in NiFi, an empty line keeps its ending unless white space is ignored.
      std::string_view text = trims_                 ? trim(codecs::without_bom(line->body()))
                              : line->body_size == 0 ? line->whole.substr(0, 1)
                                                     : codecs::without_bom(line->body());
      if (grouper) {
        grouper->reset(text);
        name_group(*grouper, key, label);
      }
      if (lowers()) text = lowered(text, *spare);
      if (test_ == Test::expression) {
        variables[0].value = codecs::without_bom(line->whole);
        variables[1].value = spare->assign(DecimalText(number).view());
      }

      const auto is_met = [&](const Probe& probe) { return holds(probe, text, scope); };
      bool is_routed =
          !has_own_routes_ && (needs_all_ ? std::ranges::all_of(probes, is_met) : std::ranges::any_of(probes, is_met));
      if (is_routed) groups.add(0, key, label, line->whole);
      for (std::size_t i = 0; has_own_routes_ && i < probes.size(); ++i) {
        if (!is_met(probes[i])) continue;
        groups.add(i, key, label, line->whole);
        is_routed = true;
      }
      if (!is_routed) groups.add(routes_.size() - 1, key, label, line->whole);
    }
  }

  codecs::ContentCharset charset_;
  Test test_;
  bool has_own_routes_;
  bool needs_all_;
  bool trims_;
  RegexFlags flags_;
  std::vector<Expression> conditions_;
  std::vector<Probe> fixed_probes_;  ///< of the conditions that are the same for every flowfile
  std::vector<Route> routes_;        ///< one for each condition, or `matched`; and then `unmatched`
  std::optional<Regex> grouping_;
  RegexCache patterns_;
  Relationship original_;
};

}  // namespace

Spec route_text_spec() {
  std::vector<Choice> tests;
  tests.reserve(test_names.size());
  for (const std::string_view name : test_names) tests.push_back({std::string(name)});
  return {
      .type = "RouteText",
      .summary = "Sorts the lines of a text into new flowfiles, by what they match.",
      .details =
          "Each relationship gets one flowfile for each group, with the lines in order and as they were. An expression "
          "reads the line, with its ending, as `line`, and its number from 1 as `lineNo`. A flowfile with a line of "
          "more than 64 MB, with more than 100,000 groups, or with malformed text in a set other than UTF-8, becomes a "
          "dead letter.",
      .properties = {{.name = routing,
                      .summary = "Whether each condition is a relationship, or all or any of them decide on `matched`.",
                      .type = PropertyType::choice,
                      .default_value = by_name,
                      .choices = {{by_name}, {if_all}, {if_any}}},
                     {.name = matching,
                      .summary = "How a line is compared with each condition.",
                      .type = PropertyType::choice,
                      .required = true,
                      .choices = tests},
                     character_set_spec(),
                     {.name = trimming,
                      .summary = "Whether lines are compared without the white space at their ends.",
                      .type = PropertyType::boolean,
                      .default_value = "true"},
                     {.name = ignore_case,
                      .summary = "Whether letter case is ignored. It does not apply to expressions or grouping.",
                      .type = PropertyType::boolean,
                      .default_value = "false"},
                     {.name = grouping,
                      .summary = "Lines stay together only if this pattern's groups are the same for them, or it "
                                 "matches none of them whole.",
                      .type = PropertyType::regex}},
      .dynamic_properties =
          PropertySpec{
              .name = "relationship name",
              .summary =
                  "The text, pattern or expression to compare lines with. An expression can read `line` and `lineNo`.",
              .expressions = Expressions::flowfile},
      .relationships = {{"original", "The flowfile that came in."},
                        {"unmatched", "Lines that take no other relationship."},
                        {"matched", "Lines that meet all or any of the conditions, under those strategies.", true}},
      .writes = {{std::string(route_key.name()), "The relationship that the flowfile took."},
                 {std::string(group_key.name()), "The grouping pattern's groups, with `, ` between them."}},
      .example = R"({"Matching Strategy": "Starts With", "errors": "ERROR", "warnings": "WARN"})",
      .create = construct<RouteText>,
  };
}

}  // namespace sluice::standard_module
