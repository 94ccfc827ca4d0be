#pragma once

// Character classes such as `[a-z]` and `\p{Upper}` with Java's meaning, used while a pattern is translated.

#include <optional>
#include <string>
#include <string_view>

#include <unicode/uniset.h>

#include <sluice/flows/regex/regex.hpp>

namespace sluice::regex {

/// The characters that one atom of a pattern may match.
class CharacterSet {
 public:
  /// The empty set.
  CharacterSet() = default;

  /// With the other letter cases, if the flags ask for them.
  static CharacterSet range(UChar32 first, UChar32 last, const RegexFlags& flags);

  /// The set of `\d`, `\S` and the like. Nothing for any other letter.
  static std::optional<CharacterSet> of_escape(UChar32 letter, const RegexFlags& flags);

  /// The set of `\p{name}`. Throws Error if Java has none.
  static CharacterSet of_property(std::string_view name, const RegexFlags& flags);

  void add(const CharacterSet& other);
  void intersect(const CharacterSet& other);
  void negate();

  /// As one atom of a pattern.
  std::string spelling() const;

  /// The same for a pattern that is matched, a byte at a time, against ASCII alone.
  std::string ascii_spelling() const;

 private:
  static CharacterSet of_pattern(std::string_view icu_pattern);

  icu::UnicodeSet members_;
  /// The same in brackets, by the names of Unicode's categories where it has them: their ranges run to kilobytes.
  /// Nothing once the set is too involved for that.
  std::optional<std::string> brief_ = "";
  bool is_brief_negated_ = false;
};

}  // namespace sluice::regex
