#pragma once

// UTF-8 text: conversion to and from other character sets, as Java does it, and a few checks and clean-ups.

#include <memory>
#include <string>
#include <string_view>

namespace sluice {

/// UTF-8 as the bytes of a character set that goes by Java's name for it. A character that the set lacks becomes `?`.
/// Throws Error if there is no such set.
std::string encode_text(std::string_view utf8, std::string_view charset);

/// Bytes in a character set as valid UTF-8. What is malformed becomes U+FFFD. Throws Error if there is no such set.
std::string decode_text(std::string_view bytes, std::string_view charset);

/// Whether the name is one of UTF-8's. Throws Error if there is no such set.
bool names_utf8(std::string_view charset);

/// Converts text that comes in pieces, with the substitutes of encode_text() and decode_text(). Not thread-safe.
class Transcoder {
 public:
  /// What becomes of bytes that are not valid in the source's set. With `error`, convert() throws Error.
  enum class Malformed { replacement_character, question_mark, error };

  /// Throws Error if there is no such set.
  Transcoder(std::string_view from, std::string_view to, Malformed substitute = Malformed::replacement_character);
  ~Transcoder();

  /// Appends to `out`. A piece may end within a character, unless it is the last.
  void convert(std::string_view piece, bool is_last, std::string& out);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

bool is_ascii(std::string_view text);
bool is_valid_utf8(std::string_view text);

/// Without the spaces and control characters at both ends, as by Java's String.trim().
std::string_view trim(std::string_view text);

/// Only ASCII letters have a case here.
bool equals_ignoring_case(std::string_view a, std::string_view b);

/// With control characters, line separators, direction overrides and malformed bytes written as escapes (`\n`, `\x1b`,
/// `\u2028`), so that the text can neither forge a log line nor drive a terminal.
std::string printable(std::string_view text);

}  // namespace sluice
