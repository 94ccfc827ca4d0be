#pragma once

// The words, signs and quoted texts of SQL, for code that must know roughly what a statement does.

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include <sluice/flows/modules/sql/client/metadata.hpp>

namespace sluice::sql_module {

struct SqlToken {
  enum class Kind : std::uint8_t {
    none,  ///< stands before the first token and after the last
    word,  ///< a keyword, a number or a name, with its dots
    sign,  ///< one character
    string,
    quoted_name,
    placeholder,
    semicolon,
  };

  Kind kind = Kind::none;
  std::string_view text;

  /// The words are in lower case.
  bool is(std::initializer_list<std::string_view> words) const;
  bool is_sign(std::string_view signs) const { return kind == Kind::sign && signs.find(text[0]) != signs.npos; }
};

inline bool is_digit_character(char c) { return c >= '0' && c <= '9'; }

/// Whether it can be part of a name without quotes.
inline bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit_character(c) || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// Without white space and comments. The tokens are views of `sql`.
std::vector<SqlToken> tokenize_sql(std::string_view sql, Product product);

/// Whether all its quotes and block comments are closed.
bool is_closed_sql(std::string_view sql, Product product);

/// Whether the text is digits with an optional sign, fraction and exponent.
bool is_number_literal(std::string_view text);

/// Whether the word, in any letter case, gives a statement its structure in one of the products.
bool is_sql_keyword(std::string_view word);

}  // namespace sluice::sql_module
