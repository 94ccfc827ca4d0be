#pragma once

// The tokenizer of the Expression Language. It keeps positions, so that an error can name its column.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::expression {

/// The inside of a quoted string, with every escape undone but `\\`, which must last through the strings nested in it.
struct QuotedString {
  std::string text;
  std::vector<std::size_t> origins;  ///< for each byte and for the end, its position in the enclosing text
};

/// A cursor in a text that is being compiled. Positions count bytes.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}
  /// Over a string that `outer` has read. Both must outlive this scanner.
  Scanner(const QuotedString& quoted, const Scanner& outer)
      : text_(quoted.text), origins_(&quoted.origins), outer_(&outer) {}

  std::size_t position() const { return position_; }
  std::string_view rest() const { return text_.substr(position_); }
  bool at_end() const { return position_ == text_.size(); }
  bool at(std::string_view expected) const { return rest().starts_with(expected); }
  bool at_quote() const { return at("'") || at("\""); }

  std::string_view take(std::size_t bytes);
  /// Moves past `expected` if it comes next.
  bool skip(std::string_view expected);
  /// Moves past the repeats of a character, and counts them.
  std::size_t skip_run(char repeated);
  /// Moves past white space and comments.
  void skip_blanks();

  /// A name or a number. Empty if neither comes next.
  std::string_view take_word();
  /// Needs at_quote().
  QuotedString take_quoted_string();

  /// Throws SyntaxError, with the column that `position` has in the outermost text.
  [[noreturn]] void fail(std::size_t position, const std::string& problem) const;
  /// Throws SyntaxError, saying what comes next in place of `expected`.
  [[noreturn]] void fail_expecting(std::string_view expected) const;

 private:
  std::string_view text_;
  std::size_t position_ = 0;
  const std::vector<std::size_t>* origins_ = nullptr;
  const Scanner* outer_ = nullptr;
};

}  // namespace sluice::expression
