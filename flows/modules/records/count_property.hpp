#pragma once

// Evaluates a property that is a count and may contain expressions.

#include <cstdint>
#include <string_view>

#include <sluice/flows/sdk/expressions.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {

/// The value, for one flowfile, of a property that is an integer. Throws Error.
inline std::size_t count_of(std::string_view property, const Expression& expression, const FlowFile& flowfile,
                            std::int64_t least) {
  const std::string text = expression.text(flowfile);
  const std::optional<std::int64_t> count = parse_integer(trim(text));
  if (!count || *count < least) throw Error("{} is {}, and must be {} or more", property, quote(text), least);
  return static_cast<std::size_t>(*count);
}

}  // namespace sluice::records_module
