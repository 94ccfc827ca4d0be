#pragma once

// The tokenizer for Java's regular expressions. Not thread-safe.

#include <cstddef>
#include <string>
#include <string_view>
#include <variant>

#include <sluice/flows/regex/character_set.hpp>

namespace sluice::regex {

/// Reads the parts of a Java pattern that stand for one character: plain ones, escapes and classes. Throws Error.
class PatternReader {
 public:
  /// It follows later changes to `flags`.
  PatternReader(std::string_view pattern, const RegexFlags& flags);

  /// These three pass over white space and comments first, where the flags allow them.
  bool at_end();
  bool at(std::string_view expected);
  bool skip(std::string_view expected);

  std::string_view rest() const { return std::string_view(text_).substr(position_); }
  UChar32 take();
  /// Also moves past `closing`.
  std::string_view take_until(char closing);

  /// A character, or an escape for one or for a set.
  std::variant<UChar32, CharacterSet> take_atom();

  /// After its `[`.
  CharacterSet take_class(std::size_t depth = 0);

 private:
  void skip_comments();
  UChar32 take_digits(int base, std::size_t least, std::size_t most);
  UChar32 take_escaped(UChar32 letter);
  CharacterSet take_member();

  std::string text_;
  std::size_t position_ = 0;
  const RegexFlags& flags_;
};

}  // namespace sluice::regex
