#include <algorithm>

#include <sluice/flows/modules/standard/attributes/attribute_rules.hpp>
#include <sluice/flows/modules/standard/attributes/name_choice_cache.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/step.hpp>

namespace sluice::standard_module {
namespace {

constexpr auto deletion = "Delete Attributes Expression";
constexpr auto store_state = "Store State";
constexpr auto initial_value = "Stateful Variables Initial Value";
constexpr auto cache_size = "Cache Value Lookup Cache Size";
constexpr auto stateless = "Do not store state";
constexpr auto stateful = "Store state locally";
constexpr auto state_failure = "set state fail";
constexpr auto rules = "Rules";
constexpr auto policy = "FlowFile Policy";

constexpr AttributeKey matched_rule_key{"UpdateAttribute.matchedRule"};
constexpr std::string_view state_key = "variables";

/// What is to be done to one flowfile.
struct Edits {
  struct Assignment {
    AttributeKey name{""};
    std::size_t end = 0;  ///< of its value in `values`
  };

  void add(AttributeKey name, std::string_view value) {
    if (values.size() + value.size() > max_attribute_bytes) refuse_large_attributes();
    values.append(value);
    Assignment& added = assignments.emplace_back();
    added.name = name;
    added.end = values.size();
  }

  /// Calls `visit` with each name and value.
  template <class Visit>
  void each(const Visit& visit) const {
    std::size_t start = 0;
    for (const Assignment& assignment : assignments) {
      visit(assignment.name, values.view().substr(start, assignment.end - start));
      start = assignment.end;
    }
  }

  // For Pooled.
  std::size_t memory_bytes() const { return values.capacity() + buffer.capacity(); }
  void clear() {
    assignments.clear();
    values.clear();
  }

  std::vector<Assignment> assignments;
  ByteBuffer values;
  std::string buffer;  ///< for evaluating expressions
};

class UpdateAttribute final : public Plain {
 public:
  explicit UpdateAttribute(Setup& setup)
      : clones_(setup.text(policy) == "use_clone"), success_(setup.relationship("success")) {
    for (const std::string& name : setup.dynamic_names()) {
      assignments_.push_back({AttributeName(name), setup.expression(name)});
      if (name == "uuid") setup.warn(name, "a flowfile's uuid cannot be changed; use another name");
    }
    try {
      if (setup.has(rules)) rules_ = parse_attribute_rules(setup, setup.text(rules));
    } catch (const Error& error) {
      setup.refuse(rules, error.what());
    }

    const Expression pattern = setup.expression(deletion);
    if (pattern.constant() != "") deletion_ = pattern;
    if (deletion_ && pattern.constant()) setup.regex(deletion);  // refuses one that is not valid

    if (setup.text(store_state) == stateful) {
      if (!setup.has(initial_value)) setup.refuse(initial_value, "it is required to store state, and may be empty");
      initial_value_ = setup.text(initial_value);
      setup.relationship(state_failure);
    } else if (setup.has(initial_value)) {
      setup.warn(initial_value, fmt::format("it has no effect unless {} is '{}'", store_state, stateful));
    }
    if (setup.given(cache_size))
      setup.warn(cache_size, "it has no effect, since flowfiles share values without a cache");
  }

  bool keeps_state() const override { return initial_value_.has_value(); }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    if (!keeps_state()) {
      update(flowfile, flowfile, nullptr, step);
      return success_;
    }
    const std::optional<StoredValue> stored = step.state().get(state_key);
    if (!state_.bytes || !stored || *state_.bytes != stored->bytes) load_state(stored);
    Scope scope(flowfile);
    scope.state = &state_.values;
    const Pooled<Edits> edits;
    update(scope, flowfile, &*edits, step);

    state_.bytes.reset();
    edits->each([&](AttributeKey name, std::string_view value) { state_.values.find(name.name())->second = value; });
    state_.bytes = Encoder().attributes(state_.values).take();
    if (!stored || *state_.bytes != stored->bytes) step.state().put(state_key, {*state_.bytes});
    return success_;
  }

 private:
  using Matched = std::span<const AttributeRule* const>;
  using Pattern = std::optional<std::string_view>;  ///< of the names to delete

  /// The state as the last flowfile left it, so that the next need not decode it.
  struct DecodedState {
    AttributeMap values;               ///< has every name that is assigned
    std::optional<std::string> bytes;  ///< what the values were stored as
  };

  void load_state(const std::optional<StoredValue>& stored) const {
    state_ = {stored ? Decoder(stored->bytes).attributes() : AttributeMap()};
    const auto begin = [&](const std::vector<AttributeAssignment>& assignments) {
      for (const AttributeAssignment& assignment : assignments)
        state_.values.try_emplace(assignment.name.name(), *initial_value_);
    };
    begin(assignments_);
    for (const AttributeRule& rule : rules_) begin(rule.actions);
  }

  /// Every expression sees the flowfile and the state as they were, so edits are collected and then made.
  void update(const Scope& scope, FlowFile& flowfile, Edits* state, Step& step) const {
    const Pooled<Edits> edits;
    if (rules_.empty()) return apply(*edits, collect({}, scope, *edits, state), flowfile);

    const Pooled<std::vector<const AttributeRule*>> matched;
    for (const AttributeRule& rule : rules_) {
      const auto holds = [&](const Expression& condition) { return condition.test(scope); };
      if (std::ranges::all_of(rule.conditions, holds)) matched->push_back(&rule);
    }
    const Matched own = Matched(*matched).first(clones_ && !matched->empty() ? 1 : matched->size());
    const Pattern pattern = collect(own, scope, *edits, state);
    for (const AttributeRule* rule : Matched(*matched).subspan(own.size())) {
      FlowFile clone = step.clone(flowfile);
      Scope of_clone = scope;
      of_clone.flowfile = &clone;
      const Pooled<Edits> clone_edits;
      apply(*clone_edits, collect({&rule, 1}, of_clone, *clone_edits, state), clone);
      step.send(clone, success_);
    }
    apply(*edits, pattern, flowfile);
  }

  /// An assignment that a later rule overrides is not evaluated, so it cannot fail. The result may be in `edits`.
  Pattern collect(Matched matched, const Scope& scope, Edits& edits, Edits* state) const {
    const Expression* pattern = deletion_ ? &*deletion_ : nullptr;
    for (std::size_t next = 0; next <= matched.size(); ++next) {
      for (const auto& [name, value] : next == 0 ? assignments_ : matched[next - 1]->actions) {
        if (next < matched.size() && assigns(matched.subspan(next), name)) continue;
        if (next > 0 && name.name() == deletion) {
          pattern = &value;
          continue;
        }
        const std::string_view text = value.text(scope, edits.buffer);
        edits.add(name, text);
        if (state != nullptr) state->add(name, text);
      }
    }
    if (!matched.empty()) edits.add(matched_rule_key, matched.back()->name);
    return pattern != nullptr ? Pattern(pattern->text(scope, edits.buffer)) : std::nullopt;
  }

  void apply(const Edits& edits, const Pattern& pattern, FlowFile& flowfile) const {
    std::span<const AttributeName> deleted;
    if (pattern) deleted = matching(*pattern, flowfile);
    edits.each([&](const AttributeKey& name, std::string_view value) { flowfile.set(name, value); });
    for (const AttributeName& name : deleted) flowfile.remove(name);
  }

  static bool assigns(Matched matched, AttributeKey name) {
    return std::ranges::any_of(matched, [&](const AttributeRule* rule) {
      return std::ranges::any_of(rule->actions, [&](const AttributeAssignment& action) { return name == action.name; });
    });
  }

  const std::vector<AttributeName>& matching(std::string_view pattern, const FlowFile& flowfile) const {
    return deleted_names_.get(flowfile, pattern, [&](std::span<const AttributeKey> present) {
      const Regex regex = patterns_.get(pattern);
      std::vector<AttributeName> names;
      for (const AttributeKey& key : present) {
        if (regex.matches(key.name())) names.emplace_back(std::string(key.name()));
      }
      return names;
    });
  }

  std::vector<AttributeAssignment> assignments_;
  std::vector<AttributeRule> rules_;
  bool clones_;
  std::optional<Expression> deletion_;
  NameChoiceCache<std::vector<AttributeName>> deleted_names_;
  RegexCache patterns_;
  std::optional<std::string> initial_value_;
  mutable DecodedState state_;  ///< a processor with state runs as one task
  Relationship success_;
};

}  // namespace

Spec update_attribute_spec() {
  return {
      .type = "UpdateAttribute",
      .summary = "Sets and deletes attributes, and can carry values from one flowfile to the next.",
      .details =
          "All expressions see the attributes as they came in, so their order does not matter. `uuid` can be neither "
          "set nor deleted.\n\n"
          "With state, each value that is set is also stored under its name, and `getStateValue('name')` reads what "
          "the previous flowfile left there. The state commits together with the flowfile, so a crash neither repeats "
          "nor skips an update.\n\n"
          "A rule applies when all its conditions hold. Its actions override the properties of the same names, and "
          "those of earlier rules. An action named `Delete Attributes Expression` takes the place of that property.",
      .properties =
          {{.name = deletion,
            .summary = "Deletes each incoming attribute whose whole name matches, even one that is also set here.",
            .type = PropertyType::regex,
            .expressions = Expressions::flowfile,
            .may_be_empty = true},
           {.name = store_state,
            .summary = "Whether to keep the values for `getStateValue()`. The processor then runs as one task.",
            .type = PropertyType::choice,
            .default_value = stateless,
            .choices = {{stateless}, {stateful}}},
           {.name = initial_value,
            .summary = "The state of each name before its first flowfile. Required with state.",
            .may_be_empty = true},
           {.name = cache_size,
            .summary = "Accepted so that NiFi's flows load. There is no such cache to tune.",
            .type = PropertyType::integer,
            .default_value = "100",
            .minimum = 0},
           {.name = rules,
            .summary =
                R"(JSON text: `[{"name": ..., "conditions": [expression, ...], "actions": {attribute: value}}]`.)",
            .is_verbatim = true},
           {.name = policy,
            .summary = "When several rules apply: whether each after the first gets a clone of its own, or all act on "
                       "the flowfile.",
            .type = PropertyType::choice,
            .default_value = "use_clone",
            .choices = {{"use_clone"}, {"use_original"}}}},
      .dynamic_properties = PropertySpec{.name = "attribute name",
                                         .summary = "The attribute's new value.",
                                         .expressions = Expressions::flowfile,
                                         .may_be_empty = true,
                                         .is_attribute_value = true},
      .relationships =
          {{"success", "Every flowfile."},
           {.name = state_failure,
            .summary = "Never used, since the state commits with the flowfile. It exists with `Store State` so that "
                       "NiFi's flows load.",
            .conditional = true,
            .counts_as_failure = true}},
      .writes = {{std::string(matched_rule_key.name()), "The name of the last rule that acted on it, if any did."}},
      .example =
          R"({"filename": "${filename:substringBeforeLast('.')}.csv", "Delete Attributes Expression": "tmp\\..*"})",
      .create = construct<UpdateAttribute>,
      .nifi = {.old_keys = {{"canonical-value-lookup-cache-size", "Cache Value Lookup Cache Size"}},
               .advanced_rules = NifiAdvancedRules{rules, policy}},
  };
}

}  // namespace sluice::standard_module
