#pragma once

// SQL from a property with `${...}` in it. What an expression yields stays a value or a name, and cannot add SQL.
//
//   where it stands               what becomes of its value
//   '${a}', 'x${a}%'              the whole string is one parameter; where SQL takes none, an exactly quoted string
//   "${column}"                   escaped within the name
//   id = ${id}, LIMIT ${n}        it must be a number, `null`, `true` or `false`
//   IN (${ids})                   the same, or a list of numbers
//   FROM ${schema}.t_${year}      it must make a plain or dotted name that is no keyword, or a number
//   a comment                     only its letters, digits and a few harmless signs are kept
//
// Parameters, and values that do not depend on the flowfile, are the flow author's own SQL. So without a flowfile the
// result is just the property's text.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/flows/modules/sql/client/connection.hpp>
#include <sluice/flows/sdk/expressions.hpp>

namespace sluice::sql_module {

/// What Connection::execute() takes. Filling the same one again allocates nothing.
struct BoundStatement {
  std::string sql;
  std::vector<Parameter> parameters;
  records::Arena arena;  ///< holds the values of the parameters that came from expressions
};

/// Cheap to copy, and safe to use from several threads. It analyses its text once for each product.
class StatementTemplate {
 public:
  /// What a property means that is one `${...}` and nothing else.
  enum class SoleExpression : std::uint8_t {
    sql,   ///< the flow asks to run that value as it is: a whole statement, or a whole clause
    name,  ///< it is checked like any other, as for a property that names a table
  };

  /// The empty text.
  StatementTemplate();

  /// `source` is a statement, several, or a part of one, such as a condition. Only whole statements get parameters.
  explicit StatementTemplate(const Expression& source, SoleExpression sole = SoleExpression::sql);

  /// One for each statement of a list, as split_statement_list() cuts the author's text.
  static std::vector<StatementTemplate> list(const Expression& source);

  /// Replaces what `out` holds. `arguments` are for the text's own `?`, in order, and must outlive the use of `out`.
  /// Throws Error, with advice, for a value that cannot stand where its expression does.
  void bind(const Scope& scope, Product product, BoundStatement& out, std::span<const Parameter> arguments = {}) const;

  /// The same as plain SQL, with exactly quoted strings in place of parameters.
  std::string text(const Scope& scope, Product product) const;

  /// The SQL, if there is no `${...}` in it.
  std::optional<std::string_view> constant() const;

  /// Whether all of the SQL is the value of one expression.
  bool is_sole_expression() const;

 private:
  struct Analysis;
  explicit StatementTemplate(std::shared_ptr<const Analysis> analysis) : analysis_(std::move(analysis)) {}

  std::shared_ptr<const Analysis> analysis_;
};

/// Cuts the text at each semicolon, as NiFi does a list of queries. `\;` is a semicolon that does not cut.
std::vector<std::string> split_statement_list(std::string_view text);

/// A string literal that the product reads as exactly `text`, whatever the session's settings. Throws Error if it has
/// none, as for text with a NUL.
std::string quote_string(std::string_view text, Product product);

}  // namespace sluice::sql_module
