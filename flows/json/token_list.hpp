#pragma once

// Reads a small JSON value that is all in memory, in one pass and without allocating.
//
// It takes only what is plainly valid, and reports no errors. Whatever it declines goes to the streaming Tokenizer,
// which takes values of any size, has the last word on what is valid, and says what is wrong.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <sluice/flows/base/byte_buffer.hpp>
#include <sluice/flows/json/value.hpp>

namespace sluice::json {

/// One value in a TokenList. The tokens of a container's items follow its own. An object may have a name twice.
struct Token {
  /// Empty unless it is a member of an object.
  std::string_view name() const { return {name_start, name_size}; }
  /// As Value::text() has it.
  std::string_view text() const { return {text_start, text_size}; }
  bool is_container() const { return kind >= Kind::array; }

  /// Calls `visit` with the token of each element or member.
  template <class Visit>
  void each(Visit visit) const {
    for (const Token* item = this + 1; item != this + span; item += item->span) visit(*item);
  }

  /// The last member with that name, as in a tree. Null if there is none, or if this is no object.
  const Token* find(std::string_view wanted) const;

  /// A negative index counts from the end. Null if there is none, or if this is no array.
  const Token* at(std::int64_t index) const;

  const char* name_start;
  const char* text_start;
  std::uint32_t name_size;
  std::uint32_t text_size;
  std::uint32_t span;  ///< how many tokens it has, with its own
  Kind kind;
};

/// Tokens point into the text and into the list, and are valid until the next scan. Not thread-safe.
class TokenList {
 public:
  /// A value must end within this many bytes.
  static constexpr std::size_t max_bytes = kibibytes(64).bytes;

  /// Scans the value that `text` begins with, which lies within `depth` containers. Returns null if
  /// it declines. No string that it takes has more than `max_string` bytes.
  const Token* scan(std::string_view text, std::size_t depth, ByteSize max_string);

  /// The same for a text that has nothing else but white space.
  const Token* scan_document(std::string_view text, ByteSize max_string);

  /// After a scan that gave tokens: the size of the value's text, and that with the white space after it.
  std::size_t value_bytes() const { return value_bytes_; }
  std::size_t used_bytes() const { return used_bytes_; }

 private:
  class Scanner;

  std::vector<Token> tokens_;
  ByteBuffer unescaped_;
  std::size_t value_bytes_ = 0;
  std::size_t used_bytes_ = 0;
};

}  // namespace sluice::json
