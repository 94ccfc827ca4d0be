#pragma once

// NiFi's Expression Language. This is the header for its users. Inside, parser.hpp compiles a text to a Term,
// evaluation.hpp evaluates that, and function.hpp lists the functions.

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/base/error.hpp>
#include <sluice/flows/model/flowfile.hpp>

namespace sluice {

using Parameters = std::map<std::string, std::string, std::less<>>;

/// Text that is no valid expression, or that names an unknown parameter. The message includes the column.
class SyntaxError : public Error {
 public:
  SyntaxError(std::size_t column, const std::string& problem)
      : Error("column {}: {}", column, problem), column_(column) {}

  /// In characters, from 1.
  std::size_t column() const { return column_; }

 private:
  std::size_t column_;
};

/// Replaces each `#{name}` in the value of a property that takes no expressions. Throws SyntaxError.
std::string substitute_parameters(std::string_view text, const Parameters& parameters);

/// A value that a processor offers to its expressions, such as the line at hand. It hides an attribute of its name.
struct Variable {
  AttributeKey name;
  std::string_view value;
};

/// The parameter that, when `true`, makes expressions fail where NiFi would go on with null or a rounded quotient.
inline constexpr std::string_view strict_parameter = "strict_expressions";

/// What an expression reads.
struct Scope {
  Scope() = default;
  Scope(const FlowFile& subject) : flowfile(&subject) {}

  const FlowFile* flowfile = nullptr;
  const AttributeMap* state = nullptr;  ///< for getStateValue()
  std::span<const Variable> variables;
};

/// Text with `${...}` in it, compiled once. Cheap to copy, and safe to evaluate from several threads.
/// An evaluation that fails throws Error.
class Expression {
 public:
  /// The empty text.
  Expression();

  /// Throws SyntaxError.
  static Expression compile(std::string_view source, const Parameters& parameters = {});

  /// The value as text; null is empty.
  std::string text(const Scope& scope) const;

  /// The same without allocating. The view lasts until `buffer`, the scope's contents or the expression change.
  std::string_view text(const Scope& scope, std::string& buffer) const;

  /// Whether the value is `true`.
  bool test(const Scope& scope) const;

  /// Whether it is a single `${...}` that always gives a boolean.
  bool is_condition() const;

  /// The value, if there is no `${...}` in it.
  std::optional<std::string_view> constant() const;

  /// The attribute's name, if the whole is `${name}` and nothing more, and no environment variable stands in for it.
  std::optional<std::string_view> sole_attribute() const;

  /// Its runs of plain text, which are constant(), and each `${...}`, in order. For a property in which the first have
  /// a syntax that must not apply to what the others yield.
  std::vector<Expression> pieces() const;

  /// The attributes that it reads by name, and has no answer of its own for if they are absent. Sorted.
  std::vector<std::string> needed_attributes() const;

  /// As given to compile().
  const std::string& source() const;

 private:
  struct Program;
  std::shared_ptr<const Program> program_;
};

}  // namespace sluice
