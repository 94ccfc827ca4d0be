#pragma once

// Regular expressions in Java's syntax, which NiFi flows use. A pattern is translated (translation.hpp) and then run by
// PCRE2 or ICU (engine.hpp).

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/flows/base/assert.hpp>
#include <sluice/flows/base/compile_cache.hpp>
#include <sluice/flows/base/text.hpp>

namespace sluice {

/// Java's flags, with the letters that stand for them in `(?...)`.
struct RegexFlags {
  bool ignores_case = false;     ///< i
  bool multiline = false;        ///< m
  bool dot_matches_all = false;  ///< s
  bool unix_lines = false;       ///< d
  bool unicode_case = false;     ///< u
  bool unicode_classes = false;  ///< U
  bool comments = false;         ///< x
  bool literal = false;
  bool canonical_equivalence = false;
};

/// A regular expression in Java's syntax, over UTF-8. Cheap to copy, and safe to use from several threads.
/// Malformed bytes match as U+FFFD would. A match that runs away is stopped, and throws Error.
class Regex {
 public:
  /// Throws Error if the pattern is not valid.
  explicit Regex(std::string_view pattern, RegexFlags flags = {});

  /// A pattern that matches this text alone.
  static std::string quote(std::string_view text);
  static void append_quoted(std::string_view text, std::string& pattern);

  /// Whether the whole text matches.
  bool matches(std::string_view text) const;

  /// Whether some part of the text matches.
  bool is_found_in(std::string_view text) const;

  /// The name of each group from 1 on; empty for one that has none.
  const std::vector<std::string>& groups() const;

  struct Compiled;

 private:
  friend class Matcher;

  std::shared_ptr<const Compiled> compiled_;
};

/// Walks over the matches in a text. The pattern and the text must outlive it. Not thread-safe.
class Matcher {
 public:
  explicit Matcher(const Regex& regex, std::string_view text = {}) : Matcher(regex, text, check_utf8(text)) {}
  /// `form` is what check_utf8() said of the text.
  Matcher(const Regex& regex, std::string_view text, Utf8Form form);
  Matcher(const Matcher&) = delete;
  Matcher& operator=(const Matcher&) = delete;
  ~Matcher() = default;

  /// Starts again on another text.
  void reset(std::string_view text) { reset(text, check_utf8(text)); }
  void reset(std::string_view text, Utf8Form form);

  /// Whether the whole text matches.
  bool matches();

  /// Moves to the next match, if there is one.
  bool find();

  // These need a match.

  /// In bytes.
  std::size_t begin() const { return bounds_[0]; }
  std::size_t end() const { return bounds_[1]; }

  /// Nothing if the group took no part in the match. Group 0 is the whole match.
  std::optional<std::string_view> group(std::size_t number) const {
    SLUICE_ASSERT(2 * number < bounds_.size());
    const std::size_t first = bounds_[2 * number];
    if (first == std::string_view::npos) return std::nullopt;
    return std::string_view(text_.data() + first, bounds_[2 * number + 1] - first);
  }

  /// Appends a replacement in Java's syntax: `$1` and `${name}` are groups, and `\` makes the next character plain.
  /// Throws Error if it is malformed.
  void expand(std::string_view replacement, std::string& out) const;

 private:
  std::string_view searched() const { return repairs_.empty() ? text_ : repaired_; }
  bool search();
  void charge(unsigned effort);
  void restore_bounds();

  const Regex::Compiled& compiled_;
  std::string_view text_;
  std::string repaired_;  ///< the text with U+FFFD for what is malformed, if anything is
  std::vector<std::pair<std::size_t, std::size_t>> repairs_;  ///< where each ends, in `repaired_` and in `text_`
  std::array<std::size_t, 48> few_bounds_;
  std::vector<std::size_t> many_bounds_;
  std::span<std::size_t> bounds_;  ///< the begin and end of each group, in one of those two
  bool is_ascii_ = false;
  std::size_t from_ = 0;
  unsigned effort_ = 0;
  std::optional<double> deadline_;  ///< in seconds of this thread's processor time
};

/// For patterns that come from flowfiles.
using RegexCache = CompileCache<Regex>;

}  // namespace sluice
