// Remove takes out of the input what the spec's leaves match.

#include <algorithm>

#include <sluice/flows/modules/json/jolt/key_pattern.hpp>
#include <sluice/flows/modules/json/jolt/operation.hpp>

namespace sluice::json_module::jolt {
namespace {

struct Rule {
  bool matches(std::string_view key) const {
    return std::ranges::any_of(patterns, [&](const KeyPattern& pattern) { return pattern.matches(key); });
  }

  std::vector<KeyPattern> patterns;
  bool is_leaf = true;
  std::vector<Rule> children;
};

std::vector<Rule> compile_rules(const json::Object& spec) {
  std::vector<Rule> rules;
  for (const json::Member& member : spec) {
    Rule& rule = rules.emplace_back();
    for (const std::string_view key : alternatives(member.name)) rule.patterns.emplace_back(key);
    if (const json::Object* inner = member.value.object()) {
      rule.is_leaf = false;
      rule.children = compile_rules(*inner);
    } else if (!member.value.is_string() || member.value.text().find_first_not_of(' ') != std::string_view::npos) {
      refuse(member.name, "it must lead to \"\" or an object");
    }
  }
  return rules;
}

void remove_from(const std::vector<Rule>& rules, json::Value& container, WorkBudget& work) {
  std::vector<bool> removed;
  each_keyed(container, [&](std::string_view key, json::Value& value) {
    work.visit();
    removed.push_back(false);
    for (const Rule& rule : rules) {
      if (!rule.matches(key)) continue;
      if (rule.is_leaf) removed.back() = true;
      if (!removed.back()) remove_from(rule.children, value, work);
    }
  });
  const auto erase = [&](auto& items) {
    std::erase_if(items, [&](const auto& item) -> bool { return removed[&item - items.data()]; });
  };
  if (container.array() != nullptr) erase(*container.array());
  if (container.object() != nullptr) container.object()->rearrange(erase);
}

}  // namespace

Operation compile_remove(const json::Value& spec) {
  return [rules = compile_rules(*spec.object())](json::Value& document, WorkBudget& work) {
    remove_from(rules, document, work);
  };
}

}  // namespace sluice::json_module::jolt
