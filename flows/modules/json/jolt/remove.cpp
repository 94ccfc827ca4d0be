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

void remove_from(const std::vector<Rule>& rules, json::Value& container, WorkBudget& work);

/// Whether the item stays, perhaps with less in it.
bool stays(const std::vector<Rule>& rules, std::string_view key, json::Value& value, WorkBudget& work) {
  work.visit();
  for (const Rule& rule : rules) {
    if (!rule.matches(key)) continue;
    if (rule.is_leaf) {
      work.pool().recycle(value);
      return false;
    }
    remove_from(rule.children, value, work);
  }
  return true;
}

/// Unlike std::erase_if() it lets `keeps` change an item, and tells it the index.
template <class Item, class Keeps>
void keep_if(std::vector<Item>& items, Keeps keeps) {
  std::size_t kept = 0;
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (!keeps(items[index], index)) continue;
    if (kept != index) items[kept] = std::move(items[index]);
    ++kept;
  }
  items.resize(kept);
}

void remove_from(const std::vector<Rule>& rules, json::Value& container, WorkBudget& work) {
  if (json::Array* elements = container.array()) {
    keep_if(*elements, [&](json::Value& element, std::size_t index) {
      return stays(rules, std::to_string(index), element, work);
    });
  } else if (json::Object* object = container.object()) {
    object->rearrange([&](std::vector<json::Member>& members) {
      keep_if(members,
              [&](json::Member& member, std::size_t) { return stays(rules, member.name, member.value, work); });
    });
  }
}

}  // namespace

Operation compile_remove(const json::Value& spec) {
  return [rules = compile_rules(*spec.object())](json::Value& document, WorkBudget& work) {
    remove_from(rules, document, work);
  };
}

}  // namespace sluice::json_module::jolt
