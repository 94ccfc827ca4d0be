#pragma once

// The values in the spec of a Jolt `modify`, and the functions that they can call.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/json/jolt/operation.hpp>
#include <sluice/flows/modules/json/jolt/references.hpp>

namespace sluice::json_module::jolt {

/// None of them is a null pointer.
using Arguments = std::span<const json::Value* const>;

struct Function {
  std::string_view name;
  /// Returns nothing if the arguments do not suit the function.
  std::optional<json::Value> (*apply)(Arguments arguments);
};

/// Each group of functions is defined in the file of its name.
std::span<const Function> text_functions();
std::span<const Function> number_functions();
std::span<const Function> list_functions();

/// The arguments or, if the only one is an array, its elements.
std::vector<const json::Value*> flatten_arguments(Arguments arguments);

/// Whether they are several, or one array that has elements.
inline bool is_list(Arguments arguments) {
  return arguments.size() > 1 ||
         (arguments.size() == 1 && arguments[0]->array() != nullptr && arguments[0]->size() > 0);
}

/// Converts a single value other than null, or each value of a list. In a list, a value that cannot be converted stays
/// as it is.
template <class Convert>
std::optional<json::Value> convert_each(Arguments arguments, Convert convert) {
  if (!is_list(arguments)) {
    return arguments.empty() || arguments[0]->is_null() || arguments[0]->array() != nullptr ? std::nullopt
                                                                                            : convert(*arguments[0]);
  }
  json::Array converted;
  for (const json::Value* value : flatten_arguments(arguments)) converted.push_back(convert(*value).value_or(*value));
  return json::Value(std::move(converted));
}

/// Where a modify gets a value: a literal, `@(1,name)` or `=function(arguments)`.
class Formula {
 public:
  /// Throws Error.
  explicit Formula(const json::Value& spec);

  /// `exists` says whether the input has the current value.
  std::optional<json::Value> evaluate(const MatchStack& stack, bool exists, WorkBudget& work) const;

 private:
  /// A lookup, a literal, or neither for `^name`: that reads a context, which a flow does not have.
  struct Term {
    const json::Value* in(const MatchStack& stack) const;

    std::optional<Lookup> lookup;
    std::optional<json::Value> literal;
  };

  static Term argument(std::string_view source);

  const Function* function_ = nullptr;
  std::vector<Term> terms_;  ///< the function's arguments, or else the one term
};

}  // namespace sluice::json_module::jolt
