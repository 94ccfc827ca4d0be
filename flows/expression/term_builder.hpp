#pragma once

// The parser's back end: it builds the compiled form of an expression.

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/expression/scanner.hpp>
#include <sluice/flows/expression/term.hpp>

namespace sluice::expression {

/// Checks the types of each call, and does at compile time what does not depend on a flowfile.
class TermBuilder {
 public:
  /// The terms will be views of `texts`.
  TermBuilder(std::deque<std::string>& texts, bool reads_environment)
      : texts_(texts), reads_environment_(reads_environment) {}

  Term text(std::string_view text);
  /// A boolean or a number.
  static Term scalar(Value value);
  Term attribute(Term name);
  Term joined(std::vector<Term> parts);

  /// Where a function's name and its arguments stand, for errors.
  struct Site {
    const Scanner& scanner;
    std::size_t name;
    std::vector<std::size_t> arguments;
  };

  /// Throws SyntaxError if there is no function of that name for this place.
  static const Function& function(std::string_view name, bool has_subject, const Site& site);

  /// Ends `subject` with a call. Throws SyntaxError for the wrong number or types of arguments.
  void add_call(Term& subject, const Function& function, std::vector<Term> arguments, const Site& site);

  /// For a whole `${...}`. Throws SyntaxError if it selects several values and does not make one of them.
  static Term finish(Term term, const Site& site);

 private:
  Value keep(Value value);
  void prepare(Term& argument);

  std::deque<std::string>& texts_;
  bool reads_environment_;
};

}  // namespace sluice::expression
