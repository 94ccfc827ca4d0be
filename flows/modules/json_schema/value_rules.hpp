#pragma once

// The keywords that judge one value and hold no other schema. valijson has its own, but those round numbers to doubles,
// compare all pairs for uniqueItems, and match with std::regex, which overflows the stack on a long string.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/modules/json_schema/draft.hpp>
#include <sluice/flows/sdk/json.hpp>

namespace sluice::json_schema_module {

struct ValueRule {
  std::function<bool(const json::Value&)> accepts;
  std::string complaint;
};

/// The rule for a member of `schema`, or nothing if it is no such keyword. Throws Error if its value is not valid.
std::optional<ValueRule> value_rule(const json::Member& keyword, const json::Value& schema, Draft draft);

/// Whether it is a number with no fraction, as 1.0 is.
bool is_integer(const json::Value& value);

/// The value of a keyword such as minItems. Throws Error if it is no count.
std::uint64_t count_of(const json::Value& value);

}  // namespace sluice::json_schema_module
