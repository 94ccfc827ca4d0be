#pragma once

// Splits `Command Arguments` into a program's arguments, without a shell.

#include <string>
#include <vector>

#include <sluice/flows/sdk/setup.hpp>

namespace sluice::standard_module {

/// The properties `Command Arguments` and `Argument Delimiter`. Delimiters and quotes count only in the flow's own
/// text, so what an expression yields can neither add an argument nor run into the next.
class ArgumentLine {
 public:
  static PropertySpec line_property(Expressions expressions);
  static PropertySpec delimiter_property(std::string usual);

  explicit ArgumentLine(Setup& setup);

  /// Adds to `arguments`. Returns the line as one text.
  std::string evaluate(const Scope& scope, std::vector<std::string>& arguments) const;

 private:
  std::vector<Expression> pieces_;
  std::string delimiter_;
};

}  // namespace sluice::standard_module
