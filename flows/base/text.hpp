#pragma once

// UTF-8 text: conversion to and from other character sets, as Java does it, and a few checks and clean-ups.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace sluice {

/// UTF-8 as the bytes of a character set that goes by Java's name for it. A character that the set lacks becomes `?`.
/// Throws Error if there is no such set.
std::string encode_text(std::string_view utf8, std::string_view charset);

/// Bytes in a character set as valid UTF-8. What is malformed becomes U+FFFD. Throws Error if there is no such set.
std::string decode_text(std::string_view bytes, std::string_view charset);

/// As decode_text() from UTF-8, but valid text is returned as it is. Otherwise the result is a view of `buffer`.
std::string_view repair_utf8(std::string_view bytes, std::string& buffer);

/// Whether ASCII text is known to have the same bytes in this set. Throws Error if there is no such set.
bool extends_ascii(std::string_view charset);

/// Whether the name is one of UTF-8's. Throws Error if there is no such set.
bool names_utf8(std::string_view charset);

/// Converts text that comes in pieces, with the substitutes of encode_text() and decode_text(). Cheap to make
/// again for the same sets, since each thread keeps the last few converters. Not thread-safe.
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

enum class Utf8Form : std::uint8_t { ascii, valid, malformed };

Utf8Form check_utf8(std::string_view text);
bool is_ascii(std::string_view text);
bool is_valid_utf8(std::string_view text);

/// The digits of a number, without allocating.
class DecimalText {
 public:
  explicit DecimalText(std::int64_t number);
  explicit DecimalText(std::uint64_t number);

  std::string_view view() const { return {digits_.data(), size_}; }

 private:
  std::array<char, 20> digits_{};
  std::size_t size_;
};

/// Without the spaces and control characters at both ends, as by Java's String.trim().
std::string_view trim(std::string_view text);

/// Only ASCII letters have a case here.
bool equals_ignoring_case(std::string_view a, std::string_view b);

/// With control characters, line separators, direction overrides and malformed bytes written as escapes (`\n`, `\x1b`,
/// `\u2028`), so that the text can neither forge a log line nor drive a terminal.
std::string printable(std::string_view text);
void append_printable(std::string_view text, std::string& out);

}  // namespace sluice
