#pragma once

// The replacement texts of ReplaceText: with groups and expressions, or with attributes substituted.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/standard/text/text_stream.hpp>
#include <sluice/flows/sdk/expressions.hpp>
#include <sluice/flows/sdk/regex.hpp>

namespace sluice::standard_module {

/// What ReplaceText puts in place of a match. Only the text of the flow can name a group or escape a character: what an
/// expression yields is written as it is.
class Replacement {
 public:
  Replacement(const Expression& source, std::size_t group_count);

  /// The highest number of a group that write() may read.
  std::size_t last_group() const;

  void write(const Matcher& match, const FlowFile& flowfile, TextSink& out) const;

 private:
  /// Text, and then a group or an expression.
  struct Part {
    std::string text;
    std::optional<std::size_t> group;
    std::optional<Expression> expression;
  };

  void add_plain(std::string_view text, std::size_t group_count);

  void write_expression(const Expression& expression, const Matcher& match, const FlowFile& flowfile,
                        TextSink& out) const;

  std::vector<Part> parts_{1};
  std::vector<AttributeName> group_names_;  ///< `$0` and on, if any expression could read them
};

/// Writes `text` with each `${name}` or `${name:-default}` in it replaced by that attribute. `$${` is a plain `${`.
void substitute_attributes(std::string_view text, const FlowFile& flowfile, TextSink& out);

}  // namespace sluice::standard_module
