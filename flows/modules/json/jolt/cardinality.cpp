// Cardinality makes a value ONE, the first element of an array, or MANY, an array.

#include <algorithm>

#include <sluice/flows/modules/json/jolt/key_pattern.hpp>
#include <sluice/flows/modules/json/jolt/operation.hpp>

namespace sluice::json_module::jolt {
namespace {

enum class Cardinality { unchanged, one, many };

struct Rule {
  KeyPattern pattern;
  Cardinality cardinality = Cardinality::unchanged;  ///< applies before the children
  std::vector<Rule> children;
};

Cardinality cardinality_of(std::string_view key, const json::Value& spec) {
  if (spec.text() == "ONE") return Cardinality::one;
  if (spec.text() != "MANY") refuse(key, "it must lead to \"ONE\", \"MANY\" or an object");
  return Cardinality::many;
}

Rule compile_rule(std::string_view key, const json::Value& spec) {
  Rule rule{KeyPattern(key)};
  if (spec.object() == nullptr) {
    rule.cardinality = cardinality_of(key, spec);
    return rule;
  }
  for (const json::Member& member : *spec.object()) {
    if (member.name == "@") {
      rule.cardinality = cardinality_of(key, member.value);
    } else {
      rule.children.push_back(compile_rule(member.name, member.value));
    }
  }
  std::ranges::sort(rule.children, &KeyPattern::precedes, &Rule::pattern);
  return rule;
}

void adjust(const Rule& rule, json::Value& value) {
  if (rule.cardinality == Cardinality::one && value.array() != nullptr) {
    json::Value first = value.size() > 0 ? std::move(value.array()->front()) : json::Value();
    value = std::move(first);
  } else if (rule.cardinality == Cardinality::many && value.array() == nullptr) {
    json::Array elements;
    if (!value.is_null()) elements.push_back(std::move(value));
    value = json::Value(std::move(elements));
  }
  if (rule.children.empty()) return;
  each_keyed(value, [&](std::string_view key, json::Value& item) {
    const auto child = std::ranges::find_if(rule.children, [&](const Rule& one) { return one.pattern.matches(key); });
    if (child != rule.children.end()) adjust(*child, item);
  });
}

}  // namespace

Operation compile_cardinality(const json::Value& spec) {
  return [top = compile_rule("spec", spec)](json::Value& document, WorkBudget& /*work*/) { adjust(top, document); };
}

}  // namespace sluice::json_module::jolt
