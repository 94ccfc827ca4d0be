// Modify walks the spec, and sets values in the input from literals, lookups and functions.

#include <algorithm>
#include <memory>
#include <utility>

#include <sluice/flows/modules/json/jolt/formula.hpp>
#include <sluice/flows/modules/json/jolt/key_pattern.hpp>

namespace sluice::json_module::jolt {
namespace {

struct Rule;

/// What a key of the spec leads to: formulas, of which the first that gives a value counts, or more keys.
struct Body {
  std::vector<Formula> formulas;
  std::vector<Rule> rules;
  std::optional<json::Kind> container;    ///< unless its only key is `*`, which suits both kinds
  std::optional<std::size_t> last_index;  ///< up to which an array grows
  bool applies_one_rule = false;          ///< to an element, so that `*` skips those that an index names
};

struct Rule {
  KeyPattern pattern;
  Overwrites overwrites;
  bool needs_key;  ///< it ends in `?`
  bool is_index;
  std::shared_ptr<const Body> body;
};

Rule compile_key(std::string_view key, Overwrites overwrites, std::shared_ptr<const Body> body) {
  const std::string_view source = key;
  if (const std::size_t mode = std::string_view("+~_").find(key.substr(0, 1)); !key.empty() && mode <= 2) {
    overwrites = static_cast<Overwrites>(mode);
    key.remove_prefix(1);
  }
  const bool needs_key = key.ends_with('?') && !key.ends_with("\\?");
  if (needs_key) key.remove_suffix(1);
  const bool is_index = key.starts_with('[');
  if (is_index) {
    if (!key.ends_with(']') || !to_index(key.substr(1, key.size() - 2))) refuse(source, "an index is written as [0]");
    key = key.substr(1, key.size() - 2);
  } else if (has_unescaped(key, "@&") || key.starts_with('$') || key.starts_with('#')) {
    refuse(source, "a key of modify is a name, a pattern with * or an index");
  }
  return {KeyPattern(key), overwrites, needs_key, is_index, std::move(body)};
}

std::shared_ptr<const Body> compile_body(const json::Value& spec, Overwrites overwrites) {
  auto body = std::make_shared<Body>();
  if (spec.size() == 0) {
    body->formulas.emplace_back(spec);
    return body;
  }
  if (spec.array() != nullptr) {
    spec.each([&](const json::Value& formula) { body->formulas.emplace_back(formula); });
    return body;
  }
  for (const json::Member& member : *spec.object()) {
    const std::shared_ptr<const Body> inner = compile_body(member.value, overwrites);
    for (const std::string_view key : alternatives(member.name)) {
      const Rule rule = compile_key(key, overwrites, inner);
      body->rules.insert(std::ranges::upper_bound(body->rules, rule.pattern, &KeyPattern::precedes, &Rule::pattern),
                         rule);
      if (rule.pattern.is_any()) continue;
      if (rule.is_index && !rule.needs_key)
        body->last_index = std::max(body->last_index, to_index(rule.pattern.literal()));
      const json::Kind container = rule.is_index ? json::Kind::array : json::Kind::object;
      if (body->container.value_or(container) != container) refuse(key, "names and indices cannot be side by side");
      body->container = container;
    }
  }
  body->applies_one_rule =
      overwrites == Overwrites::nothing && body->container == json::Kind::array && body->rules.back().pattern.is_any();
  return body;
}

class Modify {
 public:
  explicit Modify(WorkBudget& work) : work_(work) {}

  /// The top of `stack` is the container.
  void run(const Body& body, json::Value& container, const MatchStack& stack) {
    if (!container.is_container() || body.container.value_or(container.kind()) != container.kind()) return;
    const std::size_t first_size = container.size();
    if (body.last_index) work_.extend_to(*container.array(), *body.last_index);
    // A null with which the array has just grown counts as no value.
    const auto unless_padding = [&](json::Value* value) {
      const json::Array* elements = container.array();
      const bool is_padding = elements != nullptr && value != nullptr && value->is_null() &&
                              std::cmp_greater_equal(value - elements->data(), first_size);
      return is_padding ? nullptr : value;
    };

    auto rule = body.rules.begin();
    for (; !body.applies_one_rule && rule != body.rules.end() && rule->pattern.is_literal(); ++rule) {
      Match match{rule->pattern.literal()};
      apply(*rule, match, container, unless_padding(find_keyed(container, match.key)), stack);
    }
    if (rule == body.rules.end()) return;
    each_keyed(container, [&](std::string_view key, json::Value& value) {
      for (auto star = rule; star != body.rules.end(); ++star) {
        Match match{key, &star->pattern};
        if (star->pattern.matches(key)) return apply(*star, match, container, unless_padding(&value), stack);
      }
    });
  }

 private:
  /// `value` is null if the container has none under that key.
  void apply(const Rule& rule, Match& match, json::Value& container, json::Value* value, const MatchStack& outer) {
    work_.visit();
    if (rule.needs_key && value == nullptr) return;
    const bool may_write = value == nullptr || rule.overwrites == Overwrites::all ||
                           (rule.overwrites == Overwrites::nulls && value->is_null());
    const Body& body = *rule.body;
    if (body.rules.empty()) {
      if (!may_write) return;
      const json::Value null;
      const MatchStack stack{&outer, value != nullptr ? *value : null, match};
      for (const Formula& formula : body.formulas) {
        std::optional<json::Value> result = evaluate(formula, stack, value != nullptr);
        if (!result) continue;
        json::Value& target = place(container, match.key);
        work_.pool().recycle(target);
        target = std::move(*result);
        return;
      }
      return;
    }
    if (may_write && body.container && (value == nullptr || value->is_null())) {
      value = &place(container, match.key);
      work_.pool().make(*value, *body.container);
    }
    if (value != nullptr) run(body, *value, {&outer, *value, match});
  }

  /// In a modify, unlike a shift, a bad reference is not an error: it counts as a lookup that finds nothing.
  std::optional<json::Value> evaluate(const Formula& formula, const MatchStack& stack, bool exists) {
    try {
      return formula.evaluate(stack, exists, work_);
    } catch (const BadReference&) {
      return std::nullopt;
    }
  }

  json::Value& place(json::Value& container, std::string_view key) {
    if (json::Value* known = find_keyed(container, key)) return *known;
    work_.spend(sizeof(json::Member) + key.size());
    return work_.pool().member(*container.object(), key);
  }

  WorkBudget& work_;
};

}  // namespace

Operation compile_modify(const json::Value& spec, Overwrites overwrites) {
  return [body = compile_body(spec, overwrites)](json::Value& document, WorkBudget& work) {
    // Jolt has two levels at the top, both named `root`.
    Match match{"root"};
    const MatchStack start{nullptr, document, match};
    Modify(work).run(*body, document, {&start, document, match});
  };
}

}  // namespace sluice::json_module::jolt
