#pragma once

// The values of properties that a processor evaluates with a flowfile or, as a source, without one.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/sdk/expressions.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {

inline Scope scope_of(const FlowFile* flowfile) { return flowfile != nullptr ? Scope(*flowfile) : Scope(); }

/// Throws Error unless the value is a whole number that is not negative.
inline std::uint64_t count_of(const Expression& value, const Scope& scope, std::string_view property) {
  const std::string text = value.text(scope);
  const std::optional<std::int64_t> count = parse_integer(trim(text));
  if (!count || *count < 0) throw Error("{} is {}, which is not a whole number from 0 up", property, quote(text));
  return static_cast<std::uint64_t>(*count);
}

}  // namespace sluice::sql_module
