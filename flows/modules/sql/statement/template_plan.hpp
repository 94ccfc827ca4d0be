#pragma once

// Finds where each expression of a StatementTemplate stands in its SQL, and so what may be done with its value.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <sluice/flows/modules/sql/client/metadata.hpp>

namespace sluice::sql_module {

/// A piece of the SQL: the author's own text, a `?`, or one token with expressions in it.
struct TemplateSegment {
  enum class Kind : std::uint8_t {
    text,
    argument,      ///< the author's own `?`
    string,        ///< one that can be quoted exactly
    plain_string,  ///< one that holds code, or has escapes of its own: it takes only plain names and numbers
    quoted_name,
    word,
    comment,
  };

  Kind kind = Kind::text;
  /// The author's text before, between and after the values, as written. A `string` is without its prefix and quotes.
  std::vector<std::string> texts;
  std::size_t first_expression = 0;
  bool refuses_dollars = false;  ///< the SQL has a block of code in dollar quotes, which a `$` could end

  /// A parameter can stand in its place. For a word, that is so only if it turns out to be a whole number.
  bool takes_parameter = false;

  // For a string or a quoted name.
  std::string prefix;
  char closing_quote = '\'';
  bool has_escapes = false;       ///< a backslash in it starts an escape
  bool takes_expression = false;  ///< SQL does not insist on a literal here
  std::vector<std::string> unescaped_texts;

  // For a word.
  bool is_row_item = false;  ///< it is one whole value in a row of VALUES
  bool may_be_name = false;
  bool may_be_list = false;
  bool may_be_direction = false;  ///< `ASC` or `DESC`

  std::size_t expression_count() const { return texts.size() - 1; }
};

/// `texts` are the author's SQL before, between and after the expressions.
std::vector<TemplateSegment> plan_template(std::span<const std::string> texts, Product product);

}  // namespace sluice::sql_module
