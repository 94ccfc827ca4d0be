// Default walks the spec, and fills in what the input lacks or has as null.

#include <algorithm>
#include <tuple>

#include <sluice/flows/modules/json/jolt/key_pattern.hpp>
#include <sluice/flows/modules/json/jolt/operation.hpp>

namespace sluice::json_module::jolt {
namespace {

struct Rule {
  /// In the order in which they apply. Only a single name adds a key.
  enum class Type { name, alternatives, any };

  Type type = Type::name;
  std::string key;
  std::vector<std::string> names;
  bool holds_array = false;  ///< the key ends in `[]`
  bool is_leaf = true;
  json::Value value;
  std::vector<Rule> children;
};

Rule compile_rule(std::string_view key, const json::Value& spec) {
  Rule rule{.holds_array = key.ends_with("[]"), .is_leaf = spec.object() == nullptr};
  if (rule.holds_array) key.remove_suffix(2);
  rule.key = key;
  for (const std::string_view name : alternatives(key)) rule.names.emplace_back(name);
  if (rule.names.size() > 1) rule.type = Rule::Type::alternatives;
  if (key == "*") rule.type = Rule::Type::any;
  if (rule.is_leaf) {
    rule.value = spec;
    return rule;
  }
  for (const json::Member& member : *spec.object()) {
    Rule child = compile_rule(member.name, member.value);
    const bool has_indices = std::ranges::all_of(child.names, [](const auto& name) { return !!to_index(name); });
    if (rule.holds_array && child.type != Rule::Type::any && !has_indices) {
      refuse(member.name, "the keys of an array are indices or *");
    }
    const auto rank = [](const Rule& one) {
      return std::tuple(one.type, one.names.size(),
                        one.type == Rule::Type::alternatives ? std::string_view(one.key) : "");
    };
    const auto place = std::ranges::upper_bound(rule.children, rank(child), {}, rank);
    rule.children.insert(place, std::move(child));
  }
  return rule;
}

void fill(const Rule& rule, json::Value& value, WorkBudget& work);

void fill_children(const Rule& rule, json::Value& container, WorkBudget& work) {
  for (const Rule& child : rule.children) {
    if (child.type == Rule::Type::any) {
      container.each([&](json::Value& item) { fill(child, item, work); });
    } else if (child.type == Rule::Type::alternatives) {
      for (const std::string& name : child.names) {
        if (json::Value* item = find_keyed(container, name)) fill(child, *item, work);
      }
    } else if (json::Object* members = container.object()) {
      work.spend(sizeof(json::Member) + child.names.front().size());
      fill(child, work.pool().member(*members, child.names.front()), work);
    } else if (const std::optional<std::size_t> index = to_index(child.names.front())) {
      fill(child, work.extend_to(*container.array(), *index), work);
    } else {
      refuse(child.names.front(), "the document is an array, whose keys are indices or *");
    }
  }
}

void fill(const Rule& rule, json::Value& value, WorkBudget& work) {
  work.visit();
  if (rule.is_leaf) {
    if (value.is_null()) work.copy(rule.value, value);
    return;
  }
  if (value.is_null()) work.pool().make(value, rule.holds_array ? json::Kind::array : json::Kind::object);
  if (value.kind() == (rule.holds_array ? json::Kind::array : json::Kind::object)) fill_children(rule, value, work);
}

}  // namespace

Operation compile_default(const json::Value& spec) {
  return [top = compile_rule("", spec)](json::Value& document, WorkBudget& work) {
    document.array() != nullptr ? fill_children(top, document, work) : fill(top, document, work);
  };
}

}  // namespace sluice::json_module::jolt
