#include <algorithm>

#include <boost/json/parse.hpp>

#include <sluice/flows/modules/standard/attributes/attribute_rules.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::standard_module {
namespace {

Expression expression_of(const Setup& setup, const boost::json::value& source, std::string_view place) {
  if (!source.is_string()) throw Error("{} must be a string", place);
  try {
    return setup.compile(source.get_string());
  } catch (const SyntaxError& error) {
    throw Error("in {}, {}", place, error.what());
  }
}

AttributeRule rule_of(const Setup& setup, const boost::json::value& source) {
  if (!source.is_object()) throw Error("it must be an object");
  const Names keys{"name", "conditions", "actions"};
  for (const auto& member : source.get_object()) {
    if (std::ranges::find(keys, std::string_view(member.key())) != keys.end()) continue;
    throw Error("there is no key {}; {}", quote(member.key()), suggest(member.key(), keys));
  }
  const auto* name = source.get_object().if_contains("name");
  const auto* conditions = source.get_object().if_contains("conditions");
  const auto* actions = source.get_object().if_contains("actions");
  if (name == nullptr || !name->is_string() || trim(name->get_string()).empty()) throw Error(R"(it needs a "name")");
  if (conditions == nullptr || !conditions->is_array()) throw Error(R"(it needs a list of "conditions")");
  if (actions == nullptr || !actions->is_object()) throw Error(R"(it needs an object of "actions")");

  AttributeRule rule{std::string(name->get_string())};
  for (const auto& condition : conditions->get_array()) {
    const std::string place = fmt::format("condition {}", rule.conditions.size() + 1);
    const Expression& added = rule.conditions.emplace_back(expression_of(setup, condition, place));
    if (!added.is_condition()) throw Error("{} must be one expression that gives true or false", place);
  }
  for (const auto& [attribute, value] : actions->get_object()) {
    if (trim(attribute).empty()) throw Error("an action needs the name of an attribute");
    rule.actions.push_back(
        {AttributeName(attribute), expression_of(setup, value, "the action for " + quote(attribute))});
  }
  return rule;
}

}  // namespace

std::vector<AttributeRule> parse_attribute_rules(const Setup& setup, std::string_view json) {
  boost::json::error_code problem;
  const boost::json::value list = boost::json::parse(json, problem);
  if (problem || !list.is_array()) {
    throw Error(
        R"(it must be JSON text such as [{"name": "big", "conditions": ["${n:gt(9)}"], "actions": {"big": "yes"}}])");
  }
  std::vector<AttributeRule> rules;
  for (const auto& source : list.get_array()) {
    try {
      rules.push_back(rule_of(setup, source));
    } catch (const Error& error) {
      throw Error("rule {}: {}", rules.size() + 1, error.what());
    }
  }
  return rules;
}

}  // namespace sluice::standard_module
