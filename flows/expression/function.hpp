#pragma once

// The table of the Expression Language's functions. Each `*_functions.cpp` contributes the rows of one family.

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <sluice/flows/expression/value.hpp>

namespace sluice::expression {

class Arguments;
struct Call;

/// What a function precomputes once for each call site.
using Prepared = std::shared_ptr<const void>;

/// Takes one of several values, and returns whether it wants more.
using Visit = std::function<bool(Value)>;

/// A row of the table of functions. The compiler checks calls against it, and the evaluator converts by it, so
/// `apply` gets its subject and arguments as the types named here, or null.
struct Function {
  std::string_view name;
  Type subject;
  std::array<Type, 7> parameters;  ///< the unused ones are Type::none
  Type result;
  Value (*apply)(Value subject, const Arguments& arguments);
  /// The result for a null subject. If set, `apply` never sees one.
  std::optional<Value> if_null;
  std::size_t optional_parameters = 0;  ///< how many may be left off the end
  bool variadic = false;                ///< the last parameter may be repeated
  /// For Arguments::prepared(). An Error that it throws refuses the expression.
  Prepared (*prepare)(const Call& call) = nullptr;

  /// Its role in an expression over several values.
  enum class Role : std::uint8_t { plain, any_of, all_of, counts, joins };
  Role role = Role::plain;
  /// For `any_of` and `all_of`, in place of `apply`: passes each value to `visit`.
  void (*select)(const Arguments& arguments, const Visit& visit) = nullptr;

  bool reduces() const { return role >= Role::counts; }
};

/// For Function::if_null.
inline constexpr Value gives_null;
inline constexpr Value gives_false = Value::of(false);
inline constexpr Value gives_empty = Value::of(std::string_view(""));

/// The families, each in a file of its name.
std::span<const Function> logic_functions();
std::span<const Function> regex_functions();
std::span<const Function> date_functions();
std::span<const Function> multi_functions();
std::span<const Function> math_functions();
std::span<const Function> host_functions();
std::span<const Function> escape_functions();
std::span<const Function> digest_functions();
std::span<const Function> url_functions();
std::span<const Function> arithmetic_functions();
std::span<const Function> json_functions();
std::span<const Function> list_functions();
std::span<const Function> search_functions();
std::span<const Function> string_functions();

std::vector<const Function*> all_functions();

/// Null if there is none of that name. Of two, it takes the one that suits.
const Function* find_function(std::string_view name, bool has_subject = true);

}  // namespace sluice::expression
