#pragma once

// The `Rules` property of UpdateAttribute, which is NiFi's Advanced tab as JSON.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/setup.hpp>

namespace sluice::standard_module {

/// Gives an attribute a value.
struct AttributeAssignment {
  AttributeName name;
  Expression value;
};

/// One of UpdateAttribute's rules. Its actions apply if all its conditions hold.
struct AttributeRule {
  std::string name;
  std::vector<Expression> conditions;
  std::vector<AttributeAssignment> actions;
};

/// Reads `[{"name": ..., "conditions": [...], "actions": {...}}]`. Throws Error.
std::vector<AttributeRule> parse_attribute_rules(const Setup& setup, std::string_view json);

}  // namespace sluice::standard_module
