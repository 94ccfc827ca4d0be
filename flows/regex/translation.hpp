#pragma once

// Translates a regular expression from Java's syntax to one that PCRE2 and ICU share.

#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/regex/regex.hpp>

namespace sluice::regex {

/// A pattern of Java's, respelled so that PCRE2 and ICU both read it as Java would. Flags, classes, letter case and
/// line ends are all spelled out, since the three differ in each. Its `.` stands for any character.
struct Translation {
  std::string pattern;
  std::vector<std::string> groups;
  bool has_start_anchor = false;  ///< `\G`
};

/// The texts that a translation is for. One for ASCII needs no UTF mode, in which PCRE2 is slower.
enum class Subject { utf8, ascii };

/// Throws Error, which says what is wrong and does not quote the pattern.
Translation translate(std::string_view java, RegexFlags flags, Subject subject = Subject::utf8);

}  // namespace sluice::regex
