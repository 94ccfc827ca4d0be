#pragma once

// The SQL tokenizer.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::query_module::sql {

/// Marks where an expression stood in a query. Each takes the next of the query's values.
inline constexpr char placeholder = '\0';

struct Token {
  enum class Kind : std::uint8_t { word, name, number, string, symbol, end };

  Kind kind = Kind::end;
  std::string text;
  bool is_parameter = false;  ///< it came from a placeholder, so it can only be a value
};

/// A cursor over the tokens of a query. Any call throws Error for an unexpected token.
class Tokens {
 public:
  /// A placeholder within a string is part of its text. Elsewhere its value must be a number or a boolean.
  Tokens(std::string_view query, const std::vector<std::string>& values);

  const Token& peek(std::size_t ahead = 0) const;
  const Token& take();
  /// The text of the next token, in capitals.
  std::string take_capitals();

  /// For a keyword or a symbol.
  bool is_at(std::string_view text, std::size_t ahead = 0) const;
  bool is_at_any(std::initializer_list<std::string_view> texts) const;
  bool accept(std::string_view text);
  void expect(std::string_view text);

  /// How far ahead the token is that follows the parenthesis which is open at `ahead`.
  std::size_t after_parenthesis(std::size_t ahead) const;

  /// Whether it is at parentheses that are empty or have a comma of their own.
  bool is_at_list() const;

  /// Whether it is at a quoted name, or a word that is not reserved.
  bool is_at_name() const;
  std::string name();
  std::int64_t count();

  [[noreturn]] void fail(std::string_view expected) const;

  std::size_t position() const { return at_; }
  void seek(std::size_t position) { at_ = position; }

 private:
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
};

}  // namespace sluice::query_module::sql
