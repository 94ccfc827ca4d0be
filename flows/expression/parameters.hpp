#pragma once

// Finds, renames and substitutes the `#{name}` references in a property's text.

#include <functional>
#include <string>
#include <string_view>

#include <sluice/flows/expression/expression.hpp>
#include <sluice/flows/expression/scanner.hpp>

namespace sluice::expression {

/// Throws SyntaxError, at `position`, if there is no parameter of that name.
const Parameters::value_type& find_parameter(const Parameters& parameters, std::string_view name,
                                             const Scanner& scanner, std::size_t position);

/// The text with each `#{name}` in it, inside expressions or outside, referring to `rename(name)` instead.
std::string rename_parameters(std::string_view text, const std::function<std::string(std::string_view)>& rename);

/// `#{name}`, with the quotes that the name needs inside an expression.
std::string parameter_reference(std::string_view name);

/// Reads `#{name}` and its escapes in the text outside `${...}`.
class ParameterReader {
 public:
  ParameterReader(Scanner& scanner, const Parameters& parameters);

  /// The scanner is at a `#`. Adds what is plain text there to `plain`, and returns the parameter that follows, if any.
  const Parameters::value_type* read(std::string& plain);

 private:
  Scanner& scanner_;
  const Parameters& parameters_;
  std::size_t closed_before_;  ///< no `{` at or past this position has a `}`
};

}  // namespace sluice::expression
